// One tab for each served model and table. A task joins the page with a module in views/ and a line in VIEWS.
import { call, el, reporting } from "./shared.js";
import { classifyView } from "./views/classify.js";
import { correctView } from "./views/correct.js";
import { generateView } from "./views/generate.js";
import { matchView } from "./views/match.js";
import { searchView } from "./views/search.js";
import { tagView } from "./views/tag.js";

const VIEWS = {
  classify: { title: "Classify", build: classifyView },
  correct: { title: "Proofread", build: correctView },
  generate: { title: "Write", build: generateView },
  match: { title: "Match", build: matchView },
  search: { title: "Search", build: searchView },
  tag: { title: "Tag", build: tagView },
};

const NO_VIEW = {
  title: "API",
  build: (model) => el("p", { class: "card note" }, `Use ${model.name} through the API.`),
};

reporting(async () => {
  const { models } = await (await call("/v1/models")).json();
  const { tables } = await (await call("/v1/tables")).json();
  const tabs = [...tables.map((table) => ({ ...table, task: "search" })), ...models].map((model) => {
    const { title, build } = VIEWS[model.task] ?? NO_VIEW;
    const view = build(model);
    const onclick = () => {
      for (const other of tabs) other.setAttribute("aria-current", other === tab);
      document.querySelector("main").replaceChildren(view);
      view.querySelector("textarea, input[type=search]")?.focus();
    };
    const tab = el("button", { onclick }, title, " ", el("small", {}, model.name));
    return tab;
  });
  document.querySelector("nav").append(...tabs);
  tabs[0].click();
})();
