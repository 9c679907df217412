// The half of inspecting.py that runs in the page.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const GRAVE = ["serious", "critical"];
const ROWS = "tbody tr, li, .operations details";

window.checks = {
  links: () => all("a[href^='/']").map((link) => link.getAttribute("href").split("#")[0]),

  layout() {
    const folded = all("main details:not([open])");
    folded.forEach((one) => (one.open = true));
    const { scrollWidth } = document.documentElement;
    const squeezed = all("td.wide").some((cell) => cell.offsetWidth < 120);
    folded.forEach((one) => (one.open = false));
    return [
      scrollWidth > innerWidth && `${scrollWidth} px wide in a window of ${innerWidth}`,
      squeezed && `a table's main column is squeezed in a window of ${innerWidth}`,
    ].filter(Boolean);
  },

  // axe's time grows with the page, so a row is dropped if it shows no markup that is new.
  thinAndUnfold() {
    const seen = new Set();
    const mark = (one) => [one.tagName, one.getAttribute("class"), one.getAttributeNames()];
    const shape = (one) => `${mark(one.parentNode)} ${mark(one)} ${!one.textContent.trim()}`;
    for (const row of all(ROWS)) {
      if (!row.isConnected) continue;
      const shapes = [row, ...all("*", row)].map(shape);
      const repeats = shapes.every((one) => seen.has(one));
      // Rows inside it are judged in their turn.
      const own = all("*", row).filter((one) => one.closest(ROWS) === row);
      [row, ...own].forEach((one) => seen.add(shape(one)));
      if (repeats) row.remove();
    }
    all("main details").forEach((one) => (one.open = true));
  },

  async axe(only) {
    const grave = axe._audit.rules.filter((one) => one.enabled && GRAVE.includes(one.impact));
    const usual = grave.filter((one) => !one.tags.includes("experimental")).map((one) => one.id);
    const options = { runOnly: only ? [only] : usual, resultTypes: ["violations"], preload: false };
    const { violations } = await axe.run({ ...options, selectors: false });
    return violations.map((one) => `${one.id}: ${one.nodes[0].html}`);
  },
};
