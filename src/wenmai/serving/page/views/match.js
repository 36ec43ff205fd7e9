// Matching: compare one text with each of several others.
import { el, predict, reporting } from "../shared.js";

const EXAMPLE = ["怎么修改登录密码", "登录密码在哪里可以改？\n怎么修改收货地址\n今天天气怎么样"];

function resultRow(text, { label, score }) {
  return el("tr", {},
    el("td", { lang: "zh" }, text),
    el("td", {}, label),
    el("td", { class: "note" }, el("meter", { value: score, "aria-hidden": "true" }), " ", score.toFixed(3)));
}

export function matchView(model) {
  let latest = 0;
  const submit = reporting(async () => {
    const lines = others.value.split("\n").filter((line) => line.trim());
    if (!first.value.trim()) return first.focus();
    if (!lines.length) return others.focus();
    const asked = ++latest;
    const matches = await predict(model, lines.map((line) => [first.value, line]));
    if (asked !== latest) return;
    const head = el("tr", {}, ["Text", "Label", "Score"].map((title) => el("th", {}, title)));
    const rows = lines.map((line, index) => resultRow(line, matches[index]));
    results.replaceChildren(
      el("div", { class: "card listing" }, el("table", {}, el("thead", {}, head), el("tbody", {}, rows))));
  });
  const area = (label, placeholder) => el("textarea", {
    lang: "zh",
    spellcheck: "false",
    "aria-label": label,
    placeholder,
    onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(),
  });
  const example = () => {
    [first.value, others.value] = EXAMPLE;
    submit();
  };
  const first = area("First text", "A question or a sentence");
  const others = area("Texts to compare it with", "Texts to compare it with, one a line");
  const results = el("div", { "aria-live": "polite" });
  return el("section", { class: "matching" },
    el("div", { class: "card entry" }, first, others,
      el("div", { class: "bar" },
        el("button", { class: "primary", title: "Ctrl+Enter", onclick: submit }, "Compare"),
        el("button", { class: "example", onclick: example }, "Example"))),
    results);
}
