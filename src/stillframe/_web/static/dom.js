// Building elements. Text only ever becomes a text node, so a record cannot become markup.

/** `h("a.button", {href, onclick}, "text", child)`. What is null or false is left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return populate(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...withoutBlanks(children));
  return element;
}

function populate(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.classList.add(...classes);

  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

function withoutBlanks(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "");
}

const ICONS = {
  arrow: "M3 8h10M9 4l4 4-4 4",
  clock: "M8 4.5V8l2.5 1.5M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  plus: "M8 3v10M3 8h10",
  restore: "M2.5 3v3.5H6M2.8 6.3A5.5 5.5 0 1 1 3 10.4",
  swap: "M3 5.5h10l-3-3M13 10.5H3l3 3",
  theme: "M8 2v12M8 5h5M8 8h6M8 11h5M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0",
};

export function icon(name) {
  return svg(
    "svg.icon",
    { viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }),
  );
}

/** Show an error. With `retry`, a button offers to try again. */
export function problem(error, retry = error.retry) {
  return h(
    "div.notice.problem",
    { role: "alert" },
    h("strong", withCode(error.message)),
    error.hint && h("p", withCode(error.hint)),
    error.details?.length > 0 &&
      h(
        "ul",
        error.details.map((detail) => h("li", detail)),
      ),
    retry && h("p", h("button", { type: "button", onclick: () => retry() }, "Try again")),
  );
}

/** Turn the parts of a message that are between backticks into code elements. */
export const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

/** Call `action` with an input's text once typing pauses. */
export function afterTyping(action) {
  const pauseMs = 200;
  let timer;
  return ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(() => action(target.value.trim()), pauseMs);
  };
}

/** A box that calls `action` with its text once typing pauses. */
export function searchField(label, value, action) {
  return h("input", {
    type: "search",
    value,
    placeholder: label,
    "aria-label": label,
    oninput: afterTyping(action),
  });
}

/**
 * A list that grows a page at a time. `load(cursor)` gives `{items, cursor}`.
 * The answer to an earlier `start` is dropped, however late it comes.
 */
export function pagedList(list) {
  const footer = h("div.more");
  let latest;

  async function show(listing, cursor) {
    const hadFocus = footer.contains(document.activeElement);
    list.setAttribute("aria-busy", "true");
    const page = await listing.load(cursor).catch((error) => ({ items: [], error }));
    if (listing !== latest) return;

    if (cursor == null) list.replaceChildren();
    list.append(...page.items);
    list.removeAttribute("aria-busy");

    const label = page.items.length ? "Show more" : "No match so far. Search further";
    const onclick = () => !list.hasAttribute("aria-busy") && show(listing, page.cursor);
    if (page.error) fill(footer, problem(page.error, () => show(listing, cursor)));
    else if (page.cursor != null) fill(footer, h("button", { onclick }, label));
    else fill(footer, !list.children.length && h("p.empty", listing.empty));
    if (hadFocus)
      (page.items[0]?.querySelector("a, summary") ?? footer.querySelector("button"))?.focus();
  }

  return {
    parts: [list, footer],
    start(load, empty) {
      footer.replaceChildren();
      return show((latest = { load, empty }), null);
    },
  };
}
