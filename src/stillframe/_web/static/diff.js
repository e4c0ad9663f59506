// The body of the diff page, for the web view and for the file that `diff --html` writes.

import { changeCard } from "./cards.js";
import { fill, h, icon, pagedList, problem, searchField } from "./dom.js";
import { filterInAddress, isNarrowed, keepInAddress, namesIn } from "./filters.js";
import { picture } from "./picture.js";
import { story } from "./story.js";
import { tally } from "./tally.js";
import { moment, number, span, withArrows } from "./wording.js";

export function diffHeading({ old, new: current }) {
  const name = (side) => h(side.is_snapshot ? "bdi" : "bdi.id", side.label);
  // A side that is a file has a label and nothing more.
  const seconds = old?.time && (new Date(current.time) - new Date(old.time)) / 1000;
  const apart = old?.time && `${span(seconds)} apart`;
  const facts = [current.message, current.author].filter(Boolean).map((text) => h("bdi", text));
  return h(
    "div.heading",
    h(
      "h1",
      old ? name(old) : h("span.muted", "Empty"),
      icon("arrow"),
      h("span.unseen", " to "),
      name(current),
    ),
    h("p.facts", facts, current.time && moment(current.time), apart && h("span", apart)),
  );
}

/**
 * `source` has `counts(filter)`, `story(filter)`, `picture(filter)`, `changes(filter, cursor)` and
 * `matches(filter, cursor)`, which may all be slow. It may have `historyHref(card)`,
 * `hrefFrom(ref)`, `onCard(element, card)`, `chooseAllButton(listing)`, `canIgnore`, and `noMatch`,
 * to say that nothing matches.
 */
export function diffBody(sides, source) {
  const filter = filterInAddress();
  const labels = { old: sides.old?.label ?? "Empty", new: sides.new.label };
  const [notices, drawing, chosen] = [h("div.notices"), h("div"), h("div.chosen")];
  const told = h("div.story");
  const counter = tally(filter, source, narrow);
  const list = pagedList(h("ul.cards", { "aria-label": "Changes" }));
  let recordTitle = null;

  function narrow(changes) {
    // Typing takes effect after a pause, by which time the reader may be on another page.
    if (!body.isConnected) return;
    Object.assign(filter, { key: null }, changes);
    keepInAddress(filter);
    return showList();
  }

  function showList() {
    const asked = { ...filter };
    counter.update();
    showChosen();
    return list.start(
      (cursor) => (counter.rulesOut() ? Promise.resolve({ items: [] }) : pageOf(asked, cursor)),
      isNarrowed(asked)
        ? (source.noMatch ?? "No change matches these filters.")
        : "No record differs.",
    );
  }

  /** The server searches a stretch at a time. Go on until one has a match. */
  async function pageOf(asked, cursor) {
    const isWanted = () => body.isConnected && JSON.stringify(asked) === JSON.stringify(filter);
    let page = await source.changes(asked, cursor);
    while (!page.cards.length && page.cursor != null && isWanted())
      page = await source.changes(asked, page.cursor);
    return { items: page.cards.map(listItem), cursor: page.cursor };
  }

  function listItem(card) {
    const item = changeCard(card, labels, source.historyHref?.(card));
    source.onCard?.(item, card);
    if (card.key === filter.key) {
      recordTitle = card.title;
      showChosen();
    }
    return item;
  }

  function showChosen() {
    const links = [...told.querySelectorAll(".link")];
    for (const link of links) link.setAttribute("aria-pressed", link.value === filter.part);
    const link = links.find((it) => it.value === filter.part);
    const name =
      filter.key === null
        ? filter.part && (link ? [...link.cloneNode(true).childNodes] : "a part of the story")
        : h("bdi", withArrows(recordTitle ?? filter.key));
    fill(chosen, name && [h("span", "Showing only ", name), showAll]);
  }

  async function choose(changes) {
    search.value = "";
    await narrow({ collection: "", change: "", search: "", part: "", ...changes });
    showAll.focus({ preventScroll: true });
    controls.scrollIntoView({ block: "start" });
  }

  function chooseRecord(collection, { key, title }) {
    recordTitle = title;
    choose({ collection, key });
  }

  /** Load all that depends on the ignored fields. Counting and explaining are slow, so come last. */
  async function load(listed) {
    const { ignore } = filter;
    const isCurrent = () => filter.ignore === ignore;
    fill(drawing, h("p.muted", "Drawing…"));
    fill(notices);
    fill(told);
    try {
      const [graph] = await Promise.all([source.picture({ ignore }), listed]);
      if (!isCurrent()) return;
      fill(drawing, picture(graph, chooseRecord));

      const counts = await source.counts({ ignore });
      if (!isCurrent()) return;
      counter.show(counts.summary);
      fill(notices, noticesOf(counts));

      fill(told, h("p.muted", "Explaining…"));
      const parts = await source.story({ ignore });
      if (!isCurrent()) return;
      fill(
        told,
        story(parts, (part) => choose({ part }), source.hrefFrom),
      );
      showChosen();
    } catch (error) {
      if (!isCurrent()) return;
      if (!drawing.querySelector("figure")) fill(drawing);
      counter.stopWaiting();
      fill(told, problem(error, load));
    }
  }

  function ignoreFields(text) {
    counter.show(null);
    // The story will have other parts.
    load(narrow({ ignore: namesIn(text), part: "" }));
  }

  const search = searchField("Filter changes", filter.search, (text) => narrow({ search: text }));
  const ignore =
    source.canIgnore && searchField("Ignore fields (a, b)", filter.ignore.join(", "), ignoreFields);
  const onclick = () => narrow({ collection: "", part: "" });
  const showAll = h("button", { onclick }, "Show all changes");
  const chooseAll = source.chooseAllButton?.(() => source.changes.bind(null, { ...filter }));
  const controls = h("div.filters", counter.kinds, search, ignore, chooseAll);
  const body = h("div.diff", counter.tiles, notices, told, drawing, controls, chosen, list.parts);

  load(showList());
  return body;
}

function noticesOf({ warnings, files, triples }) {
  const lines = [...warnings];
  if (triples)
    lines.push(`${number(triples.added)} triples added, ${number(triples.removed)} removed.`);
  if (files.length)
    lines.push(`Files: ${files.map((file) => `${file.name} ${file.change}`).join(", ")}.`);
  return lines.map((line) => h("p.notice", line));
}
