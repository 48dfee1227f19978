import { h } from "../lib/dom.js";
import { empty } from "../ui/parts.js";

/** @returns {import("../main.js").Page} */
export function notFoundPage() {
  document.title = "Not found · braid";
  const way = h("a", { href: "#/" }, "Go to the overview");
  return { content: [h("h1", { class: "unseen" }, "Not found"), empty("There is no such page", way)] };
}
