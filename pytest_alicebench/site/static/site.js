// What every page shares. A string given to `h` becomes a text node, and nothing here parses markup.
function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const tags = (marks) => marks.map((mark) => h(`span.tag.${mark}`, {}, mark));

const version = (column) => h("span.quiet.mono", {}, column.version);

const seedLinks = (run, seeds) =>
  seeds.map(([seed, outcome, score, number]) => {
    const title = `Seed ${seed}: ${outcome}, ${score}`;
    return h(`a.seed.${outcome}`, { href: `attempt.html#${run}/${number}`, title, ariaLabel: title });
  });

const root = document.documentElement;
try {
  root.dataset.theme = localStorage.alicebenchTheme ?? "";
} catch {
  // Storage may be turned off.
}

function switchTheme() {
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
  localStorage.alicebenchTheme = root.dataset.theme;
}

function play(link) {
  const frame = h("iframe", { src: link.href, title: link.dataset.play });
  const dialog = h(
    "dialog",
    { onclose: () => dialog.remove(), onclick: ({ target }) => target === dialog && dialog.close() },
    h(
      "div.head",
      {},
      h("h2", {}, link.dataset.play),
      h("a.chip", { href: link.href, target: "_blank" }, "Open on its own"),
      h("button.chip", { onclick: () => dialog.close() }, "Close"),
    ),
    h("div.screen", {}, frame),
  );
  document.body.append(dialog);
  dialog.showModal(); // The page takes the keyboard itself. Focusing its frame here would race with that.
}

function switchClips(button) {
  const on = button.ariaPressed !== "true";
  button.ariaPressed = on;
  for (const video of button.closest(".scene").querySelectorAll(".screen video")) {
    Object.assign(video, { hidden: !on, currentTime: 0 });
    if (on) video.play();
    else video.pause();
  }
}

addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches("#theme")) switchTheme();
  if (target.matches("[data-clips]")) switchClips(target);
  if (target.matches("[data-play]") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    play(target);
  }
});
