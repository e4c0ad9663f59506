// The page that lists each place where a text came or went.

import { get } from "./api.js";
import { cardTitle, historyLink } from "./cards.js";
import { fill, h, pagedList } from "./dom.js";
import { go, href } from "./navigation.js";
import { SIGNS, moment, shortId } from "./wording.js";

/** `reason` says why this page is shown in place of another. */
export async function searchPage({ text = "" }, reason) {
  const input = h("input", { type: "search", value: text, required: true, "aria-label": "Text" });
  const warnings = h("div.notices");
  const list = pagedList(h("ol.cards.hits", { "aria-label": "Where the text came or went" }));

  async function load(cursor) {
    const page = await get("view/search", { text, ...cursor });
    fill(
      warnings,
      page.warnings.map((line) => h("p.notice", line)),
    );
    return { items: page.hits.map(hitCard), cursor: page.next };
  }

  function onsubmit(event) {
    event.preventDefault();
    go({ page: "search", text: input.value });
  }

  if (text.trim())
    await list.start(load, "No version on this timeline added or removed that text.");
  const content = [
    h("p.origin", "Search of history"),
    h(
      "div.heading",
      h("h1", h("bdi", text)),
      h("p.facts", reason, reason && " ", "Each place where this text came or went, newest first."),
    ),
    h("form.filters", { onsubmit }, input, h("button", "Search")),
    warnings,
    list.parts,
  ];
  return { title: text || "Search", content };
}

/** A version's message, author and time. `filters` narrow the diff that it links to. */
export function versionLine(version, filters) {
  const link = h(
    "a",
    { href: href({ new: version.id, ...filters }) },
    h("bdi", version.message || shortId(version.id)),
  );
  return h("p.facts", link, version.author && h("bdi", version.author), moment(version.time));
}

function hitCard({ version, collection, key, change, title, kind, field, gap, ...text }) {
  const match = h(change === "added" ? "ins" : "del", text.match);
  const row = h(
    "tr",
    h("th", { scope: "row" }, h("bdi", field || "key")),
    h(
      `td.value.${change}`,
      { "data-sign": SIGNS[change] },
      h("bdi", text.before, match, text.after),
    ),
  );
  return h(
    "li.card.panel",
    h("div.summary", cardTitle({ change, title, kind })),
    h("table.fields", h("tbody", row)),
    versionLine(version, { in: collection, record: key }),
    gap && h("p.facts", "Or in a version just before this one, which has expired."),
    historyLink(href({ collection, key }), title),
  );
}
