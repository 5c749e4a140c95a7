// The grid of cases by seeds. Rows are drawn as they scroll into view, and the address keeps the filters.
const SEEDS_A_BATCH = 400;
const FIRST_COLUMNS = 6;
const MOST_WITH_REASONS = 2;

const solved = ([, outcome]) => outcome === "solved";
const graded = (seeds) => seeds.filter(([, outcome]) => outcome.endsWith("solved"));
const mean = (seeds) => (seeds.length ? seeds.reduce((sum, [, , score]) => sum + score, 0) / seeds.length : -1);
const FILTERS = {
  "All cases": () => true,
  "Failed at least once": (cells) => !cells.flat().every(solved),
  "Never solved": (cells) => !cells.flat().some(solved),
  "Always solved": (cells) => cells.flat().every(solved),
  "Flips between seeds": (cells) => cells.map(graded).some((seeds) => seeds.some(solved) && !seeds.every(solved)),
  "Solvers disagree": (cells) => new Set(cells.map(graded).map(mean).filter((score) => score >= 0)).size > 1,
  "No verdict": (cells) => cells.some((seeds) => graded(seeds).length < seeds.length),
};

function show({ cases, columns, mostValues }) {
  const [form, table, more, count] = ["filters", "grid", "more", "count"].map((id) => document.getElementById(id));
  const state = new URLSearchParams(location.hash.slice(1));
  const values = new Map();
  for (const [, labels] of cases) {
    for (const [label, value] of Object.entries(labels)) values.set(label, (values.get(label) ?? new Set()).add(value));
  }
  const labels = [...values.keys()].filter((label) => values.get(label).size <= mostValues);
  const menu = (name, [any, ...options]) =>
    h("select", { name, ariaLabel: any }, new Option(any, ""), options.map((option) => new Option(option, option)));
  const boxes = columns.map((_, n) => h("input", { type: "checkbox", name: "column", value: n }));
  form.append(
    menu("outcome", Object.keys(FILTERS)),
    ...labels.map((label, n) => menu(`label${n}`, [`Any ${label}`, ...[...values.get(label)].sort()])),
    h(
      "details",
      { hidden: columns.length < 2 },
      h("summary", {}, "Solvers"),
      columns.map((each, n) => h("label", {}, boxes[n], ` ${each.solver} `, version(each), " ", h("span.quiet", {}, each.finished))),
    ),
    h("input", { type: "hidden", name: "sort" }),
  );
  for (const field of form.querySelectorAll("[name]:not([type=checkbox])")) field.value = state.get(field.name) ?? "";
  boxes.forEach((box, n) => (box.checked = state.has("column") ? state.getAll("column").includes(box.value) : n < FIRST_COLUMNS));

  let shown, waiting;

  function heading(key, ...content) {
    const order = { [key]: "ascending", [`-${key}`]: "descending" }[form.sort.value] ?? null;
    const onclick = () => ((form.sort.value = order === "ascending" ? `-${key}` : key), update());
    return h("th.text", { ariaSort: order }, h("button", { onclick, title: "Sort" }, content[0]), content.slice(1));
  }

  function cell({ run, cells, reasons }, n) {
    const score = mean(cells[n]);
    const partial = score > 0 && score < 100 && h("span.quiet", {}, ` ${score.toFixed(0)}`);
    const why = shown.length <= MOST_WITH_REASONS && reasons[n] && h("span.quiet.why", {}, reasons[n]);
    return h("td.text", { title: reasons[n] ?? "" }, seedLinks(run, cells[n]), partial, why);
  }

  function draw() {
    for (let seeds = 0; waiting.length && seeds < SEEDS_A_BATCH; ) {
      const n = waiting.pop();
      const [id, own] = cases[n];
      const name = h("td.text", {}, h("span.case", {}, id), " ", h("span.quiet", {}, labels.map((label) => own[label]).filter(Boolean).join(" · ")));
      table.tBodies[0].append(h("tr", {}, name, shown.map((column) => cell(column, n))));
      seeds += 5 + shown.reduce((sum, column) => sum + column.cells[n].length, 0);
    }
    watcher.unobserve(more);
    if (waiting.length) watcher.observe(more);
  }

  function update() {
    history.replaceState(null, "", `#${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`);
    select();
  }

  function select() {
    shown = columns.filter((_, n) => boxes[n].checked);
    const text = form.text.value.toLowerCase();
    const filter = FILTERS[form.outcome.value || "All cases"];
    const chosen = labels.map((label, n) => [label, form[`label${n}`].value]);
    const rows = [...cases.keys()].filter((n) => {
      const [id, own] = cases[n];
      const cells = shown.map((column) => column.cells[n]);
      const words = () => [id, ...Object.values(own), ...shown.map((column) => column.reasons[n] ?? "")];
      return (
        cells.some((seeds) => seeds.length) &&
        filter(cells) &&
        (!text || words().some((each) => each.toLowerCase().includes(text))) &&
        chosen.every(([label, value]) => !value || own[label] === value)
      );
    });
    const key = form.sort.value.replace("-", "");
    const sign = form.sort.value.startsWith("-") ? -1 : 1;
    const { compare } = new Intl.Collator("en", { numeric: true });
    if (key === "case") rows.sort((a, b) => sign * compare(cases[a][0], cases[b][0]));
    else if (columns[key]) rows.sort((a, b) => sign * (mean(columns[key].cells[a]) - mean(columns[key].cells[b])));
    const hidden = columns.length - shown.length;
    count.textContent = `${rows.length} of ${cases.length}${hidden ? `; ${hidden} more columns under Solvers` : ""}`;
    const headings = shown.map((column) => {
      const certificate = h("a.certificate", { href: `run-${column.run}.html` }, column.finished);
      return heading(String(columns.indexOf(column)), column.solver, tags(column.marks), h("div", {}, version(column)), certificate);
    });
    table.tHead.replaceChildren(h("tr", {}, heading("case", "Case"), headings));
    table.tBodies[0].replaceChildren();
    waiting = rows.reverse();
    draw();
  }

  const watcher = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && draw(), {
    root: more.parentNode,
    rootMargin: "600px",
  });
  form.oninput = update;
  form.onsubmit = (event) => event.preventDefault();
  select();
}
