// Proofreading: take a text or a file, have it checked, and hand over to the review.
import { call, el, predict, reporting, textBox } from "../shared.js";
import { reviewView } from "./review.js";

const MAX_FILE_MB = 50;
const EXAMPLE = "今天新情很好，我们一起去公园散布。\n少先队员因该为老人让坐。";

async function checkText(model, text) {
  const [{ edits }] = await predict(model, [text]);
  return { name: "text.txt", passages: [{ text, edits }] };
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(";base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} can't be read. Choose a file, not a folder.`));
    reader.readAsDataURL(file);
  });
}

async function checkFile(model, file) {
  if (file.size > MAX_FILE_MB * 1e6) throw new Error(`${file.name} is over ${MAX_FILE_MB} MB. Use \`wenmai check\`.`);
  const upload = { name: file.name, content: await base64(file) };
  const { passages } = await (await call("/v1/documents/check", { ...upload, model: model.name })).json();
  const fixed = async (edits) => (await call("/v1/documents/fix", { ...upload, edits })).blob();
  return { name: file.name, passages, fixed };
}

export function correctView(model) {
  const start = reporting(async (check) => {
    if (view.ariaBusy) return;
    view.ariaBusy = "true";
    hint.textContent = "Checking…";
    try {
      const review = reviewView(await check(), back);
      view.replaceChildren(review);
      (review.querySelector("li .accept:enabled") ?? review.querySelector("button")).focus({ preventScroll: true });
    } finally {
      view.ariaBusy = null;
      hint.textContent = "";
    }
  });
  const back = (reviewed) => {
    if (reviewed !== undefined) text.value = reviewed;
    view.replaceChildren(entry);
    text.focus();
  };
  const submit = () => (text.value.trim() ? start(() => checkText(model, text.value)) : text.focus());
  const open = ([file]) => file && start(() => checkFile(model, file));

  const text = textBox("Text to proofread", "Paste Chinese text here, or drop a document.", submit);
  const picker = el("input", {
    type: "file",
    hidden: "",
    onchange: () => {
      open(picker.files);
      picker.value = "";
    },
  });
  const hint = el("span", { class: "status", role: "status" });
  const formats = el("span", { class: "note" });
  const entry = el("div", { class: "card entry" }, text,
    el("div", { class: "bar" },
      el("button", { class: "primary", title: "Ctrl+Enter", onclick: submit }, "Check"),
      el("button", { onclick: () => picker.click() }, "Open a document"),
      el("button", { class: "example", onclick: () => back(EXAMPLE) }, "Example"),
      picker, hint, formats));

  const onFiles = (dragging, then) => (event) => {
    if (!view.isConnected || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    view.classList.toggle("dragging", dragging);
    then?.(event.dataTransfer.files);
  };
  const view = el("section", {}, entry);
  // On the whole page: a drop that missed would make the browser leave it for the file.
  document.addEventListener("dragover", onFiles(true));
  document.addEventListener("dragleave", onFiles(false));
  document.addEventListener("drop", onFiles(false, open));

  reporting(async () => {
    const suffixes = await (await call("/v1/documents/formats")).json();
    picker.accept = suffixes.join(",");
    formats.textContent = suffixes.join(" ");
  })();
  return view;
}
