// What the policy editor needs beyond htmx: line numbers, and care for what is being typed.
const form = document.getElementById("editor");
const byId = (id) => document.getElementById(id);
const lineHeight = () => parseFloat(getComputedStyle(byId("source")).lineHeight);
let typed = false;
let leaving = false;
let scrolled = 0;

function number() {
  const faults = [...byId("checked").querySelectorAll("[data-line]")].map((a) => +a.dataset.line);
  const column = document.createElement("div");
  byId("source").value.split("\n").forEach((_, at) => {
    const cell = document.createElement(faults.includes(at + 1) ? "mark" : "span");
    cell.textContent = `${at + 1}\n`;
    column.append(cell);
  });
  byId("lines").replaceChildren(column);
  follow();
}

function follow() {
  scrolled = byId("source").scrollTop;
  byId("lines").firstChild.style.translate = `0 ${-scrolled}px`;
}

function reveal(line) {
  const source = byId("source");
  const top = (line - 1) * lineHeight();
  if (line && (top < source.scrollTop || top > source.scrollTop + source.clientHeight / 2)) {
    source.scrollTop = top - lineHeight();
  }
}

form.addEventListener("input", (event) => {
  // An answer to older text would overwrite these keystrokes.
  htmx.trigger(form, "htmx:abort");
  typed = true;
  if (event.target.id === "source") number();
});
form.addEventListener("scroll", (event) => event.target.id === "source" && follow(), true);
form.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (!detail.successful) return;
  typed = false;
  byId("source").scrollTop = scrolled;
  if (document.activeElement.id !== "source") reveal(+byId("state").dataset.line);
  number();
});
form.addEventListener("htmx:beforeRequest", () => (byId("offline").hidden = true));
for (const failure of ["htmx:sendError", "htmx:responseError"]) {
  form.addEventListener(failure, () => (byId("offline").hidden = false));
}
byId("checked").addEventListener("click", (event) => {
  const line = +event.target.dataset.line;
  if (!line) return;
  event.preventDefault();
  const lines = byId("source").value.split("\n");
  const end = lines.slice(0, line).join("\n").length;
  byId("source").focus();
  byId("source").setSelectionRange(end - (lines[line - 1] ?? "").length, end);
  reveal(line);
});
form.addEventListener("submit", () => (leaving = true));
addEventListener("beforeunload", (event) => {
  if (!leaving && (typed || "unsaved" in byId("state").dataset)) event.preventDefault();
});
reveal(+byId("state").dataset.line);
number();
