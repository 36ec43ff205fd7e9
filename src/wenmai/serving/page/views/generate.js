// Writing: a text, the model's best output for it, and sampled ones on request.
import { el, predict, reporting, textBox } from "../shared.js";

const EXAMPLE = "针对停车场车位难找的问题，本文设计了一种基于摄像头的车位检测系统。实验表明，该系统能准确地识别空闲车位。";
const SAMPLING = { temperature: 1, top_p: 0.9 };

export function generateView(model) {
  let source, seed;
  const write = (sampled) => reporting(async () => {
    if (view.ariaBusy || !text.value.trim()) return text.focus();
    view.ariaBusy = "true";
    try {
      if (!sampled || text.value !== source) {
        [source, seed] = [text.value, 0];
        outputs.replaceChildren();
      }
      const [output] = await predict(model, [source], sampled ? { ...SAMPLING, seed: seed++ } : undefined);
      outputs.append(el("li", { class: "card", lang: "zh" }, output));
    } finally {
      view.ariaBusy = null;
    }
  });
  const submit = write(false);
  const example = () => {
    text.value = EXAMPLE;
    submit();
  };

  const text = textBox("Text to write from", "Paste Chinese text here.", submit);
  const outputs = el("ol", { "aria-label": "Outputs", "aria-live": "polite" });
  const view = el("section", { class: "writing" },
    el("div", { class: "card entry" }, text,
      el("div", { class: "bar" },
        el("button", { class: "primary", title: "Ctrl+Enter", onclick: submit }, "Write"),
        el("button", { title: "Sample a different output", onclick: write(true) }, "Another"),
        el("button", { class: "example", onclick: example }, "Example"))),
    outputs);
  return view;
}
