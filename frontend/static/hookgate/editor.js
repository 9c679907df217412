// What the policy editor needs beyond htmx: line numbers, and care for what is being typed.
const form = document.getElementById("editor");
const byId = (id) => document.getElementById(id);
const lineHeight = () => parseFloat(getComputedStyle(byId("source")).lineHeight);
// Whether anything was typed since the last request left, and a button that awaits its answer.
let typed = false;
let action = "";
let leaving = false;
let scrolled = 0;
// A resized field has a style attribute, which the CSP would not let htmx copy.
htmx.config.attributesToSettle = [];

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
  typed = true;
  byId("state").firstElementChild.textContent = "Unsaved changes";
  if (event.target.id === "source") number();
});
form.addEventListener("scroll", (event) => event.target.id === "source" && follow(), true);
form.addEventListener("htmx:configRequest", ({ detail }) => {
  // htmx would send whichever button has the focus, pressed or not.
  detail.parameters.do = action;
  typed = false;
});
form.addEventListener("htmx:beforeOnLoad", (event) => {
  // An answer to an older state would overwrite what came since. Another request follows.
  if (typed || event.detail.requestConfig.parameters.do !== action) event.preventDefault();
  else action = "";
});
form.addEventListener("htmx:afterSwap", () => {
  byId("source").scrollTop = scrolled;
  if (document.activeElement.id !== "source") reveal(+byId("state").dataset.line);
  number();
});
form.addEventListener("failed", () => {
  typed = true;
  leaving = false;
  action = "";
});
document.addEventListener("signed-in", () => htmx.trigger(form, "act"));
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
form.addEventListener("submit", (event) => {
  leaving = !event.submitter.hasAttribute("data-live");
  if (leaving) return;
  event.preventDefault();
  action = event.submitter.value;
  htmx.trigger(form, "act");
});
addEventListener("beforeunload", (event) => {
  const busy = typed || form.classList.contains("htmx-request");
  if (!leaving && (busy || "unsaved" in byId("state").dataset)) event.preventDefault();
});
reveal(+byId("state").dataset.line);
number();
