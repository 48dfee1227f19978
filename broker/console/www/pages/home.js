// A feed as one viewer sees it, with how each post was stored.

import { get, hubPath } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { go, hubUrl } from "../lib/router.js";
import { bodyPreview, bodyView } from "../ui/body-view.js";
import { cursorPager } from "../ui/cursor-pager.js";
import { field, form, input, submitButton } from "../ui/forms.js";
import { keyLink } from "../ui/hub-parts.js";
import { badge, card, empty, timeOf } from "../ui/parts.js";
import { Region } from "../ui/region.js";

/** @import { Hub, Post } from "../../api.js" */

const PAGE_POSTS = 25;
const PLAIN_LENGTH_MAX = 1000;

/** @param {string} mode */
const modeBadge = (mode) => badge(mode.replace("_", " "), mode === "stored_once" ? "accent" : "neutral");

/** @param {Hub} hub @param {Post} post */
function postItem(hub, post) {
  const plain = post.body != null && post.body.length <= PLAIN_LENGTH_MAX;
  /** @param {{currentTarget: HTMLElement}} event */
  const ontoggle = ({ currentTarget }) => currentTarget.childElementCount === 1 && currentTarget.append(bodyView(post));
  const body = plain
    ? h("p", { dir: "auto" }, post.body)
    : h("details", { ontoggle }, h("summary", {}, bodyPreview(post)));
  const about = h("span", { class: "muted" }, timeOf(post.enqueued), ` · post ${post.id}`);
  const avatar = h("span", { class: "avatar", "aria-hidden": "true" }, [...post.author][0]);
  return h(
    "li",
    {},
    avatar,
    h(
      "div",
      {},
      h("div", { class: "title" }, keyLink(hub.name, { key: post.author }), modeBadge(post.mode), about),
      body,
    ),
  );
}

/** @param {Hub} hub */
function modesCard(hub) {
  const limit = hub.fanout_max;
  /** @param {string} mode @param {string} words */
  const entry = (mode, words) => h("div", {}, modeBadge(mode), h("p", { class: "muted" }, words));
  const entries = [
    entry(
      "fanned_out",
      `Copied to each follower's timeline when it is posted.${limit == null ? "" : ` For authors with at most ${count(limit)} followers.`}`,
    ),
    entry("stored_once", "Written as one row, however many follow its author, and merged in when a home is read."),
  ];
  return card("How posts are stored", null, h("div", { class: "padded stack" }, entries));
}

/** @param {Hub} hub @returns {import("../main.js").Page} */
export function homePage(hub) {
  const viewer = input({ required: true, class: "long" });
  const finder = form(
    "inline",
    () => go(hubUrl(hub.name, "home", { viewer: viewer.value })),
    field("Viewer", viewer),
    submitButton("Show home"),
  );
  const [title, list] = [h("bdi"), h("div")];

  return {
    content: [finder, h("div", { class: "split" }, card(title, null, list), modesCard(hub))],
    show(params, signal) {
      viewer.value = params.viewer ?? "";
      update(title, params.viewer == null ? "Home" : `Home of ${params.viewer}`);
      if (params.viewer == null) {
        list.replaceChildren(
          empty("Choose a viewer", "A home holds the posts of those whom the viewer follows, newest first."),
        );
        return;
      }
      const region = new Region();
      list.replaceChildren(region.element);
      if (params.cursor != null) window.scrollTo(0, 0);
      region.load(signal, async () => {
        const query = { viewer: params.viewer, cursor: params.cursor, limit: PAGE_POSTS };
        /** @type {{posts: Post[], cursor: string | null}} */
        const { posts, cursor } = await get(hubPath(hub.name, "home"), query, signal);
        region.body.replaceChildren(
          posts.length > 0
            ? h(
                "ol",
                { class: "posts", "aria-label": "Posts" },
                posts.map((post) => postItem(hub, post)),
              )
            : empty("No posts", "A home shows what an author posts after the viewer has followed them."),
          cursorPager(hub.name, "home", params, cursor, plural(posts.length, "post")),
        );
      });
    },
  };
}
