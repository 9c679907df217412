// Says so when a request fails or the sign-in has ended, and keeps what was typed on the page.
(() => {
  const banner = document.getElementById("trouble");
  const ENDED = "Your sign-in has ended.";
  const HELD = "Nothing was sent, and what you typed is still here.";
  // What is wrong, by request. It stays until the same request succeeds.
  const troubles = new Map();
  const cookie = () => document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
  let cookieOfForms = cookie();

  function note(key, cause, outcome) {
    troubles.delete(key);
    if (cause) troubles.set(key, { cause, outcome });
    // A failed change matters more than a failed refresh.
    const all = [...troubles].reverse();
    const shown = (all.find(([name]) => !name.startsWith("get ")) ?? all[0])?.[1];
    const text = shown ? `${shown.cause} ${shown.outcome}` : "";
    const [words, link] = banner.children;
    if (words.textContent !== text) words.textContent = text;
    link.hidden = shown?.cause !== ENDED;
    banner.hidden = !shown;
  }

  function causeOf(xhr) {
    if (!xhr.status) return "Hookgate cannot be reached.";
    if (xhr.status === 401) return ENDED;
    if (xhr.status >= 500) return `Hookgate could not answer (HTTP ${xhr.status}).`;
    const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
    const said = [...page.querySelectorAll("main .errorlist, main .empty p:not(:has(a))")];
    return said.map((one) => one.textContent.trim()).join(" ") || `Hookgate refused (HTTP ${xhr.status}).`;
  }

  // Gives what would stop a form from being taken, if anything. It blocks, because a form that is
  // sent later could be overtaken by the next click.
  function obstacle() {
    const xhr = new XMLHttpRequest();
    xhr.open("GET", banner.dataset.check, false);
    xhr.setRequestHeader("HX-Request", "true");
    try {
      xhr.send();
    } catch {
      // Its status is 0.
    }
    if (xhr.status !== 200) return causeOf(xhr);
    const { person, token } = JSON.parse(xhr.responseText);
    if (person !== banner.dataset.person) return "Someone else is now signed in in this browser.";
    // A new sign-in needs a new token. Otherwise the old one stays, since it marks a double tap.
    if (cookie() !== cookieOfForms) {
      document.getElementsByName("csrfmiddlewaretoken").forEach((field) => (field.value = token));
      cookieOfForms = cookie();
    }
    return "";
  }

  const keyOf = ({ verb, path }) => `${verb} ${path.split("?")[0]}`;

  function failed(request, cause, unsure) {
    const change = unsure ? "That may not have been saved." : "That was not saved.";
    const usual = request.verb === "get" ? "This page may be out of date." : change;
    note(keyOf(request), cause, request.elt.dataset.ifFailed ?? usual);
    request.elt.dispatchEvent(new Event("failed"));
  }

  document.addEventListener("htmx:configRequest", (event) => {
    const request = event.detail;
    if (request.verb === "get" || cookie() === cookieOfForms) return;
    const cause = obstacle();
    if (cause) {
      event.preventDefault();
      failed(request, cause);
    } else {
      request.parameters.csrfmiddlewaretoken = request.elt.elements.csrfmiddlewaretoken.value;
    }
  });
  for (const name of ["htmx:sendError", "htmx:timeout", "htmx:afterRequest"]) {
    document.addEventListener(name, ({ detail: { xhr, requestConfig } }) => {
      if (name === "htmx:afterRequest" && !xhr.status) return; // aborted, or one of the other two
      if (xhr.status && xhr.status < 400) note(keyOf(requestConfig));
      else failed(requestConfig, causeOf(xhr), !xhr.status || xhr.status >= 500);
    });
  }
  document.addEventListener("submit", (event) => {
    const form = event.target;
    const hasWork = form.querySelector("textarea, select, input:not([type=hidden])");
    if (event.defaultPrevented || form.getAttribute("method") !== "post" || !hasWork) return;
    const cause = obstacle();
    note("form", cause, HELD);
    if (!cause) return;
    event.preventDefault();
    form.dispatchEvent(new Event("failed"));
  });
  // Someone who comes back from signing in.
  addEventListener("focus", () => {
    const ended = [...troubles].filter(([, { cause }]) => cause === ENDED);
    if (!ended.length || obstacle()) return;
    for (const [key, { outcome }] of ended) note(key, key.startsWith("get ") ? "" : "You are signed in again.", outcome);
    document.dispatchEvent(new Event("signed-in"));
  });
})();
