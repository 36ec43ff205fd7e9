// Search: the rows of a served table that are nearest to a question.
import { call, el, reporting } from "../shared.js";

function hitCard(hit, table) {
  const others = Object.entries(hit.fields).filter(([name, value]) => name !== table.column && value.trim());
  return el("li", { class: "card" },
    el("p", { class: "bar" },
      el("strong", { lang: "zh" }, hit.text),
      el("span", { class: "note" }, `row ${hit.row} · ${hit.score.toFixed(3)}`)),
    el("dl", {}, others.flatMap(([name, value]) => [el("dt", {}, name), el("dd", { lang: "zh" }, value)])));
}

export function searchView(table) {
  let latest = 0;
  const submit = reporting(async () => {
    if (!query.value.trim()) return query.focus();
    const asked = ++latest;
    const path = `/v1/tables/${encodeURIComponent(table.name)}/search`;
    const { results: [hits] } = await (await call(path, { queries: [query.value] })).json();
    if (asked === latest) list.replaceChildren(...hits.map((hit) => hitCard(hit, table)));
  });
  const query = el("input", {
    type: "search",
    lang: "zh",
    spellcheck: "false",
    "aria-label": `Search ${table.name}`,
    placeholder: `Search ${table.rows.toLocaleString("en")} rows by meaning`,
    // Enter also confirms a word in a Chinese input method.
    onkeydown: (event) => event.key === "Enter" && !event.isComposing && submit(),
  });
  const list = el("ol", { "aria-live": "polite" });
  return el("section", { class: "searching" },
    el("div", { class: "bar" }, query, el("button", { class: "primary", onclick: submit }, "Search")),
    list);
}
