// The buttons that act on what a page shows.

import { get, may, post, request, session } from "./api.js";
import { ask, toast } from "./dialog.js";
import { fill, h, icon, problem } from "./dom.js";
import { filterInAddress, isNarrowed, namesIn } from "./filters.js";
import { outcomeReporter } from "./outcome.js";
import { review } from "./plan.js";

const KEEP_DOWNLOAD_MS = 8000;
const UNFILTERED =
  "This takes back the changes that your filters hide, too. To revert only the listed records, " +
  "press “Choose all” above the list.";
const OUTCOMES = {
  saved: (name) => `Saved snapshot ${name}.`,
  existed: (name) => `Already there: snapshot ${name} has this content.`,
  revived: (name) => `Snapshot ${name} had been deleted. It is back, and the audit trail says so.`,
};

/** A button that waits for `action`, and shows why if that fails. */
export function actionButton(content, action) {
  async function onclick({ currentTarget: button }) {
    button.disabled = true;
    try {
      await action();
    } catch (error) {
      toast(problem(error, null));
    }
    button.disabled = false;
  }
  return h("button", { type: "button", onclick }, content);
}

export function actionBar(sides) {
  const side = sides.new;
  const bar = h(
    "div.actions",
    may("create") &&
      !side.is_snapshot &&
      actionButton([icon("plus"), "Snapshot this"], () => createSnapshot(side)),
    may("download") && actionButton([icon("download"), "Download"], () => download(side)),
    may("revert") && sides.old && actionButton("Revert…", () => revert(sides)),
    may("restore") && actionButton([icon("restore"), "Restore…"], () => restore(side)),
  );
  if (side.snapshot && may("pin"))
    get(`snapshots/${side.snapshot}`).then(
      (snapshot) => bar.append(keepingButtons(snapshot)),
      () => null,
    );
  return bar;
}

/** What can be done with the records that are chosen in a diff. */
export function recordActions(sides) {
  const asIn = (side) => [`Restore as in ${side.label}…`, (records) => restore(side, records)];
  const reverting = ["Revert these…", (records) => revert(sides, records)];
  return sides.old ? [reverting, asIn(sides.old), asIn(sides.new)] : [asIn(sides.new)];
}

function keepingButtons(snapshot, place = h("span.actions")) {
  const path = `snapshots/${snapshot.id}`;
  async function mark(action) {
    keepingButtons(await post(`${path}/${action}`), place)
      .querySelector("button")
      ?.focus();
    session.changed();
  }
  return fill(
    place,
    snapshot.pinned
      ? may("unpin") && actionButton("Unpin", () => mark("unpin"))
      : [
          actionButton("Pin", () => mark("pin")),
          may("delete") &&
            actionButton("Delete…", () => remove(path, snapshot.name ?? snapshot.id)),
        ],
  );
}

/** Ask before deleting the snapshot or timeline at `path`, and then go to the page `next`. */
export function remove(path, name, next = {}) {
  ask({
    action: "delete",
    title: ["Delete ", h("bdi", name), "?"],
    content: h(
      "p.muted",
      "No source is touched. It can be undeleted, under Manage, until storage is next cleaned up",
      " after the grace period.",
    ),
    confirm: h("button.danger", "Delete"),
    async submit() {
      const report = outcomeReporter();
      await request("DELETE", path);
      report({ message: `Deleted ${name}`, undelete: `${path}/undelete` }, next);
    },
  });
}

/** Bookmark a side of the diff. Without one, capture the source if possible, or bookmark head. */
export function createSnapshot(side) {
  const { source, timeline } = session;
  const of_source = !side && Boolean(source?.can_read);
  const field = (label, name, placeholder) =>
    h("label", label, h("input", { name, placeholder, autocomplete: "off" }));
  const what = of_source
    ? ["This reads ", h("bdi", source.name), " as it is now, and makes that head."]
    : [
        "A permanent bookmark on ",
        h("bdi", side?.label ?? `the head of ${timeline}`),
        ". No source is read.",
      ];

  ask({
    action: "create",
    title: "New snapshot",
    content: [
      h("p.muted", what),
      field("Name", "name", "Optional, and unique"),
      field("Tags", "tags", "Separated by commas"),
      field("Description", "description", "Optional"),
    ],
    confirm: h("button.primary", "Create snapshot"),
    async submit(fields) {
      const description = fields.description.trim() || null;
      const { snapshot, outcome, warnings } = await post("view/snapshots", {
        name: fields.name.trim() || null,
        description,
        tags: namesIn(fields.tags),
        at: side?.version ?? "head",
        of_source,
      });
      const message = OUTCOMES[outcome](snapshot.name ?? snapshot.id);
      session.changed({ new: snapshot.id });
      if (outcome !== "saved" && description && description !== snapshot.description)
        throw { message, hint: "It keeps its description. To store yours, choose another name." };
      toast([message, warnings.map((warning) => h("p.muted", warning))]);
    },
  });
}

async function download(side) {
  const path = `snapshots/${side.snapshot ?? side.id}/download`;
  const href = URL.createObjectURL(await request("GET", path, { as: "blob" }));
  h("a", { href, download: `${side.label}.stillframe` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_DOWNLOAD_MS);
}

/** Make everything, or just the chosen `records`, as in one side of a diff. */
export function restore(side, records = []) {
  const isForeign = side.timeline !== undefined && side.timeline !== session.timeline;
  const origin = side.timeline ? `timeline ${side.timeline}` : "outside this timeline";
  review(
    ["Restore ", records.length > 0 && "the chosen records from ", h("bdi", side.label), "?"],
    { action: "restore", ref: side.snapshot ?? side.id, records },
    isForeign && h("p.notice", `It comes from ${origin}.`),
  );
}

/** Take back the changes of a diff, or just those of the chosen `records`. */
function revert({ old, new: side }, records = []) {
  const which = records.length ? "the chosen changes" : "the changes";
  review(
    [`Revert ${which} from `, h("bdi", old.label), " to ", h("bdi", side.label), "?"],
    { action: "revert", ref: side.id, since: old.id, records },
    [
      h("p.muted", "Later edits are kept."),
      isNarrowed(filterInAddress()) && !records.length && h("p.notice.caution", UNFILTERED),
    ],
  );
}

export function merge(timelines) {
  const options = timelines
    .filter((name) => name !== session.timeline)
    .map((name) => h("option", { value: name }, name));
  const from = h("select", options);
  review(
    ["Merge into ", h("bdi", session.timeline), "?"],
    () => ({ action: "merge", ref: `timeline:${from.value}` }),
    h("label.replans", "The timeline to bring in", from),
  );
}
