// Logging in, the frame around the pages, and moving between them.

import { createSnapshot } from "./actions.js";
import { forgetToken, get, keepToken, session, storedToken } from "./api.js";
import { fill, h, icon, problem } from "./dom.js";
import { comparisonPage, historyPage } from "./pages.js";
import { go, href, currentPage } from "./navigation.js";
import { timeline } from "./timeline.js";

const THEME = "stillframe-theme";
const root = document.getElementById("app");

/** Shows the page that the address names. Null while nobody is logged in. */
let showPage = null;

async function navigate() {
  const { token, timeline: named } = currentPage();
  if (token) {
    keepToken(token, { acrossTabs: true });
    history.replaceState(null, "", location.pathname);
  }
  if (showPage && !token && (!named || named === session.timeline)) return showPage();
  if (!storedToken()) return showLogin();

  try {
    session.timeline = null;
    const [me, { timelines }] = [await get("me"), await get("timelines")];
    const names = timelines.map(({ name }) => name);
    session.timeline =
      [named, me.timeline].find((name) => names.includes(name)) ?? names[0] ?? me.timeline;
    showFrame(me, names);
  } catch (error) {
    showLogin(error);
  }
}

function brand() {
  return [h("img", { src: "static/icon.svg", alt: "", width: 26, height: 26 }), "Stillframe"];
}

function showLogin(error) {
  showPage = null;
  document.querySelector("dialog")?.close();
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const stay = h("input", { type: "checkbox" });

  function onsubmit(event) {
    event.preventDefault();
    keepToken(token.value.trim(), { acrossTabs: stay.checked });
    navigate();
  }
  const form = h(
    "form.login.panel",
    { onsubmit },
    h("h1.brand", brand()),
    h(
      "p.muted",
      "Open the link that ",
      h("code", "stillframe serve"),
      " printed, or enter a token.",
    ),
    h("label", "Token", token),
    h("label.check", stay, "Stay logged in on this device"),
    error && problem(error),
    h("button.primary", "Log in"),
  );
  fill(root, h("main", form));
  token.focus();
}

function logOut(error) {
  forgetToken();
  showLogin(error);
}

function showFrame(me, timelines) {
  const may = (action) => me.actions.includes(action);
  const sidebar = timeline(may("list"));
  const main = h("main.page", { tabindex: -1 });
  let latest;

  function done(destination) {
    sidebar.reload();
    go(destination);
  }

  showPage = async () => {
    const asked = (latest = currentPage());
    main.setAttribute("aria-busy", "true");
    const loading = "key" in asked ? historyPage(asked) : comparisonPage(asked, may, done);
    const page = await loading.catch((error) => ({ title: "Error", content: problem(error) }));
    if (asked !== latest) return;

    const hadFocus = main.contains(document.activeElement);
    fill(main, h("div.sheet", page.content)).scrollTo(0, 0);
    main.removeAttribute("aria-busy");
    if (hadFocus) main.focus();
    document.title = `${page.title} · Stillframe`;
    sidebar.compare(page.sides ?? {});
  };

  const skip = h("button.skip", { onclick: () => main.focus() }, "Skip to the changes");
  const create =
    may("create") &&
    h(
      "button.primary",
      { onclick: () => createSnapshot(null, done) },
      icon("plus"),
      "New snapshot",
    );
  fill(root, h("div.frame", skip, topBar(me, timelines, create), sidebar.element, main));
  sidebar.reload();
  showPage();
}

function topBar(me, timelines, create) {
  const options = timelines.map((name) =>
    h("option", { value: name, selected: name === session.timeline }, name),
  );
  const key = h("input", {
    type: "search",
    required: true,
    placeholder: "History of a record, by key",
    "aria-label": "History of a record, by key",
  });

  function onsubmit(event) {
    event.preventDefault();
    go({ key: key.value });
  }
  return h(
    "header.bar-top",
    h("a.brand", { href: href({}) }, brand()),
    timelines.length > 0 &&
      h(
        "select",
        { "aria-label": "Timeline", onchange: ({ target }) => go({ timeline: target.value }) },
        options,
      ),
    h("form.lookup", { onsubmit }, key),
    create,
    h(
      "button.quiet",
      {
        onclick: switchTheme,
        "aria-label": "Switch between light and dark",
        title: "Light or dark",
      },
      icon("theme"),
    ),
    h("span.me", h("bdi", me.name ?? "Owner"), h("span.tag", me.role)),
    h("button.quiet", { onclick: () => logOut() }, "Log out"),
  );
}

function switchTheme() {
  const isDark =
    (localStorage.getItem(THEME) ??
      (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  localStorage.setItem(THEME, isDark ? "light" : "dark");
  applyTheme();
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
}

function onShortcut(event) {
  if (
    event.key !== "/" ||
    event.ctrlKey ||
    event.metaKey ||
    event.target.closest("input, select, dialog")
  )
    return;
  event.preventDefault();
  document.getElementById("search")?.focus();
}

session.onRefused = logOut;
addEventListener("hashchange", navigate);
addEventListener("keydown", onShortcut);
applyTheme();
navigate();
