// Navigation. The URL's fragment holds the whole state of a page, so any page can be linked to.

import { queryOf, session } from "./api.js";

export const currentPage = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const href = (parameters) => `#${queryOf({ timeline: session.timeline, ...parameters })}`;

/** Go to a page, and show it afresh even if it is the present one. */
export function go(parameters) {
  history.pushState(null, "", href(parameters));
  dispatchEvent(new HashChangeEvent("hashchange"));
}
