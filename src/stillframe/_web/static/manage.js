// The admin's pages: what was deleted, the timelines, and the audit trail.

import { actionButton, remove } from "./actions.js";
import { get, may, post, session } from "./api.js";
import { h, pagedList, searchField } from "./dom.js";
import { href } from "./navigation.js";
import { moment, shortId } from "./wording.js";

const FULL_ID = /^[0-9a-f]{64}$/;
const OUTCOME_TONES = { done: "unchanged", refused: "modified", damaged: "removed" };

function heading(current) {
  const tab = (page, text) =>
    h("a", { href: href({ page }), "aria-current": page === current && "page" }, text);
  return h(
    "div.top",
    h("div.heading", h("h1", current === "audit" ? "Audit trail" : "Manage")),
    h("nav.tabs", tab("manage", "Timelines and deleted"), tab("audit", "Audit trail")),
  );
}

const row = (name, facts, button) =>
  h("li", h("div", h("strong", h("bdi", name)), h("p.facts", facts)), button);

function undeleteButton(path) {
  return actionButton("Undelete", async () => {
    await post(`${path}/undelete`);
    session.changed({ page: "manage" });
  });
}

export async function managePage() {
  const [live, deleted] = await Promise.all([
    get("timelines"),
    get("timelines", { deleted: true }),
  ]);
  const pathOf = (name) => `timelines/${encodeURIComponent(name)}`;
  const facts = ({ head }) => [h("bdi", head.message), moment(head.time)];
  const deleteButton = (name) =>
    name === session.timeline
      ? h("span.tag", "in view")
      : actionButton("Delete…", () => remove(pathOf(name), name, { page: "manage" }));
  const timelines = [
    live.timelines.map((it) => row(it.name, facts(it), deleteButton(it.name))),
    deleted.timelines.map((it) =>
      row(it.name, [h("span", "Deleted"), facts(it)], undeleteButton(pathOf(it.name))),
    ),
  ];

  const content = [
    heading("manage"),
    h("h2", "Timelines"),
    h("ul.rows.panel", timelines),
    may("undelete") && [h("h2", "Deleted snapshots"), deletedSnapshots()],
  ];
  return { title: "Manage", content };
}

function deletedSnapshots() {
  const list = pagedList(h("ul.rows.panel", { "aria-label": "Deleted snapshots" }));
  const item = ({ id, name, description, deleted_at }) =>
    row(
      name ?? id,
      [description && h("bdi", description), h("span", "Deleted ", moment(deleted_at))],
      undeleteButton(`snapshots/${id}`),
    );
  list.start(async (skip) => {
    const { snapshots, has_more } = await get("snapshots", { deleted: true, skip });
    return { items: snapshots.map(item), cursor: has_more ? skip + snapshots.length : null };
  }, "No snapshot is deleted.");
  return list.parts;
}

export async function auditPage({ actor, action, outcome }) {
  const filter = { actor, action, outcome };
  const list = pagedList(h("ul.rows.panel", { "aria-label": "Audit trail" }));

  function load() {
    // Later lines are left out of later pages, since they would shift them.
    const asked = { ...filter };
    list.start(async (skip) => {
      const { entries, has_more } = await get("audit", { ...asked, skip });
      asked.until ??= entries[0]?.time;
      return { items: entries.map(auditLine), cursor: has_more ? skip + entries.length : null };
    }, "No line matches.");
  }

  function narrow(name, text) {
    filter[name] = text || null;
    history.replaceState(null, "", href({ page: "audit", ...filter }));
    load();
  }

  const field = (name, label) => searchField(label, filter[name], (text) => narrow(name, text));
  const outcomes = h(
    "select",
    { "aria-label": "Outcome", onchange: ({ target }) => narrow("outcome", target.value) },
    ["", ...Object.keys(OUTCOME_TONES)].map((value) =>
      h("option", { value, selected: value === outcome }, value || "Any outcome"),
    ),
  );
  load();
  const fields = [field("actor", "Who (whole name)"), field("action", "Action, such as restore")];
  const content = [heading("audit"), h("div.filters", fields, outcomes), list.parts];
  return { title: "Audit trail", content };
}

function auditLine({ time, actor, action, outcome, subject, detail }) {
  const facts = [subject, detail]
    .filter(Boolean)
    .map((text) => h("bdi", { title: text }, FULL_ID.test(text) ? shortId(text) : text));
  return row(
    `${actor ?? "Unknown"}: ${action}`,
    [moment(time, { dateStyle: "medium", timeStyle: "medium" }), facts],
    h(`span.badge.${OUTCOME_TONES[outcome]}`, outcome),
  );
}
