// One attempt, named by the address as RUN/NUMBER. Details and trajectories may have any shape.
const CHUNK = 50;
const MOST_COLOURED = 20000;
const page = document.getElementById("attempt");
const [, run, digits] = location.hash.match(/^#([0-9a-f]+)\/(\d+)$/) ?? [];
const number = Number(digits);

const list = (value) => (Array.isArray(value) ? value.filter(Boolean) : []);
const isEmpty = (value) => value == null || value === "" || (typeof value === "object" && !Object.keys(value).length);
const words = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 1));
const pre = (value) => !isEmpty(value) && h("pre", {}, words(value));
const card = (title, ...content) => h("details.card", { open: true }, h("summary", {}, title), content);

function tree(value) {
  if (typeof value !== "object") return words(value).includes("\n") ? pre(value) : words(value);
  if (Array.isArray(value)) return value.map((item) => !isEmpty(item) && h("div.item", {}, tree(item)));
  const pairs = Object.entries(value).filter(([, item]) => !isEmpty(item));
  return pairs.length > 0 && h("dl", {}, pairs.map(([name, item]) => [h("dt", {}, name), h("dd", {}, tree(item))]));
}

function coloured(diff) {
  const kind = (line) =>
    /^(diff |index |--- |\+\+\+ )/.test(line) ? "file" : ({ "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? "same");
  const lines = diff.split("\n");
  const painted = lines.splice(0, MOST_COLOURED).map((line) => h(`span.${kind(line)}`, {}, `${line}\n`));
  return h("pre.diff", {}, h("div", {}, painted, lines.join("\n")));
}

// Fenced blocks are set apart. Nothing else of Markdown is obeyed.
function reply(text) {
  if (/^(diff --git |--- \S)/.test(text)) return coloured(text);
  if (!/^```/m.test(text)) return h("pre", {}, text || "(empty)");
  return text.split(/^(```.*\n[^]*?^```)$/m).map((part, n) => {
    if (n % 2 === 0) return part.trim() && h("p.prose", {}, part.trim());
    const code = part.slice(part.indexOf("\n") + 1, -3);
    return /^```(diff|patch)/.test(part) ? coloured(code) : h("pre", {}, code);
  });
}

function step(each) {
  const results = list(each.observation?.results);
  const calls = list(each.tool_calls).map((call) => [h("div.mono", {}, h("b", {}, words(call.function_name))), tree(call.arguments ?? "")]);
  const cost = each.metrics?.cost_usd;
  return h(
    "details.step",
    { open: each.source === "agent" },
    h("summary", {}, `${words(each.step_id)}. ${words(each.source)} `, typeof cost === "number" && h("span.quiet", {}, `$${cost.toFixed(4)}`)),
    each.reasoning_content && h("p.prose.quiet", {}, words(each.reasoning_content)),
    each.message && h("p.prose", {}, words(each.message)),
    calls,
    results.map((result) => h(result.extra?.failed ? "pre.failed" : "pre", {}, words(result.content))),
  );
}

function turn(prompt, attempt, suffix) {
  const steps = list(attempt?.trajectory?.steps);
  const limits = [attempt?.truncated && "cut off at the token limit", attempt?.timed_out && `stopped: ${attempt.timed_out}`];
  return [
    h(
      "div.columns",
      {},
      prompt !== undefined && card(`Prompt${suffix}`, reply(prompt)),
      attempt && (attempt.text || !attempt.diff) &&
        card([`Reply${suffix} `, limits.map((limit) => limit && h("span.tag.error", {}, limit))], reply(attempt.text ?? "")),
    ),
    attempt?.tools_used && !steps.length && card(`Tools used${suffix}`, pre(attempt.tools_used.join("\n"))),
    attempt?.diff && card(`Diff${suffix}`, coloured(attempt.diff)),
    steps.length > 0 && card(`Trajectory${suffix}`, steps.map(step)),
  ];
}

function pictures({ "page.html": html, "still.png": still, "clip.mp4": clip, ...others }, title) {
  const link = html && h("a.play", { href: html }, "▶ Play");
  if (link) link.dataset.play = title;
  const video = clip && h("div.screen", {}, h("video", { src: clip, controls: true, muted: true, loop: true }));
  return [
    (html || still) && card("Page", h("div.exhibits", {}, h("div.screen", {}, still && h("img", { src: still, alt: title }), link), video)),
    !isEmpty(others) && card("Files", h("p.prose", {}, Object.entries(others).map(([name, href]) => h("a.chip", { href }, name)))),
  ];
}

function check([name, value]) {
  const text = typeof value === "boolean" ? (value ? "yes" : "no") : typeof value === "number" ? +value.toFixed(2) : words(value);
  return value !== null && h("span.tag", {}, `${name} `, h("b", {}, text));
}

function showAttempt(chunk) {
  const item = chunk[number];
  if (!item) return lost();
  if (item === "long") return load(`runs/${run}/long${number}.js`, showAttempt, lost);
  const { prompts = [], attempts = [], verdicts = [] } = item;
  const turns = Math.max(prompts.length, attempts.length);
  const nth = (n, of) => (of > 1 ? ` ${n + 1}` : "");
  const neighbour = (by, id, text) => h("a.chip", { id, href: `#${run}/${number + by}` }, text);
  document.title = `${item.case} · ${item.solver} · alicebench`;
  const content = h(
    "div",
    {},
    h(
      "p.crumbs",
      {},
      h("span", {}, h("a", { href: "index.html" }, "Leaderboard"), " / ", h("a", { href: item.page }, item.bench)),
      h("span", {}, number > 0 && neighbour(-1, "ArrowLeft", "← Previous"), " ", !item.last && neighbour(1, "ArrowRight", "Next →")),
    ),
    h("h1", {}, item.case, " ", h(`span.tag.${item.outcome}`, {}, item.outcome.replace("_", " "))),
    h("p.lead", {}, h("b", {}, item.solver), " ", h("span.mono", {}, item.version), " ", tags(item.marks), ` · seed ${item.seed} · `, h("a", { href: `run-${run}.html` }, "Certificate")),
    h(
      "section.card",
      {},
      item.reason && h(`p.reason.${item.outcome}`, {}, item.reason),
      h("div.facts", {}, Object.entries(item.facts).map(([name, value]) => h("div", {}, h("span.quiet", {}, name), h("b", {}, value)))),
      !isEmpty(item.checks) && h("div.head", {}, h("span.quiet", {}, "Checks"), Object.entries(item.checks).map(check)),
    ),
    item.private && h("p.notice", {}, "This benchmark is private. Its prompts and replies stay in the run's folder."),
    pictures(item.files, item.case),
    Array.from({ length: turns }, (_, n) => turn(prompts[n], attempts[n], nth(n, turns))),
    verdicts.map(({ passed, reason, details }, n) => card(`Verdict${nth(n, verdicts.length)}`, tree({ passed: passed ? "yes" : "no", reason, ...details }))),
    item.traceback && card("Traceback", pre(item.traceback)),
  );
  page.replaceChildren(content);
  load(item.grid, (grid) => content.querySelector(".card").append(rivals(grid, item.case)));
}

// Every attempt at the same case, whatever its solver, run or seed.
function rivals({ cases, columns }, id) {
  const n = cases.findIndex(([each]) => each === id);
  const tried = columns.filter((each) => each.cells[n]?.length && (each.run === run || !each.marks.includes("superseded")));
  const links = (column) => {
    const seeds = seedLinks(column.run, column.cells[n]);
    seeds.forEach((link) => (link.ariaCurrent = link.hash === location.hash ? "page" : null));
    return h("span", { title: column.finished }, column.solver, version(column), tags(column.marks.filter((mark) => mark !== "replayed")), seeds);
  };
  const hidden = tried.flatMap((column) => column.cells[n]).length < 2;
  return h("div.head.rivals", { hidden }, h("span.quiet", {}, "This case"), tried.slice(0, 12).map(links));
}

// A file of data calls `show`.
function load(src, then, onerror = null) {
  window.show = then;
  document.head.append(h("script", { src, onerror }));
}

function lost() {
  page.replaceChildren(h("p.notice", {}, "This site has no such attempt."));
}

addEventListener("hashchange", () => location.reload());
addEventListener("keydown", (event) => {
  if (event.key.startsWith("Arrow") && !event.altKey && !event.metaKey && !event.shiftKey && event.target === document.body) {
    document.getElementById(event.key)?.click();
  }
});
if (run) load(`runs/${run}/${Math.floor(number / CHUNK)}.js`, showAttempt, lost);
else lost();
