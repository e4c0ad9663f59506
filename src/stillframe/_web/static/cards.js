// One changed record, with old and new side by side.

import { h, icon } from "./dom.js";
import { SIGNS, capital, isPlainKey, withArrows } from "./wording.js";

export const fieldName = (field) => field.path.replace(/^properties\./, "");

/** `labels` names the two sides. `historyHref` may be left out. */
export function changeCard(card, labels, historyHref) {
  const key = [" / ", h("bdi", withArrows(card.key))];
  const heading = [
    cardTitle(card),
    h("span.key", { title: card.key }, h("bdi", card.collection), isPlainKey(card.key) && key),
  ];
  return h(
    "li.card.panel",
    card.fields.length
      ? h("details", { open: true }, h("summary", heading), fieldTable(card, labels))
      : h("div.summary", heading),
    historyHref && historyLink(historyHref, card.title),
  );
}

export const cardTitle = ({ change, title, kind }) => [
  h(`span.badge.${change}`, `${SIGNS[change]} ${capital(change)}`),
  h("bdi.title", withArrows(title)),
  kind && h("bdi.tag", kind),
];

export const historyLink = (href, title) =>
  h("a.history", { href, "aria-label": `History of ${title}` }, icon("clock"), "History");

function fieldTable(card, labels) {
  const row = (field) =>
    h(
      "tr",
      h("th", { scope: "row", title: field.path }, h("bdi", fieldName(field))),
      valueCell(field.old, "removed", "del"),
      valueCell(field.new, "added", "ins"),
    );
  const column = (text) => h("th", { scope: "col" }, h("bdi", text));
  return h(
    "table.fields",
    h("thead", h("tr", ["Field", labels.old, labels.new].map(column))),
    h("tbody", card.fields.map(row)),
    card.has_more_fields &&
      h(
        "tfoot",
        h("tr", h("td.muted", { colspan: 3 }, "More fields changed than are shown here.")),
      ),
  );
}

/** Show one side of a field. `runs` alternates between unchanged and changed text. */
function valueCell(runs, change, tag) {
  if (!runs) return h("td.absent", { "aria-label": "absent" });
  const text = runs.map((run, index) => (index % 2 && run ? h(tag, run) : run));
  return h(`td.value.${change}`, { "data-sign": SIGNS[change] }, h("bdi", text));
}
