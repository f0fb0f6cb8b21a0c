// What the pages gain from a script: a theme switch, copy buttons, drafts and a way back. They work without it.
/* global document, getSelection, history, localStorage, location, matchMedia, navigator, sessionStorage */
/* global setTimeout, Element */
"use strict";

const THEME_KEY = "statehouse-theme";
const root = document.documentElement;

// Before the first paint, so that the other theme never flashes.
root.classList.add("has-script");
root.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";

/** @returns {void} */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem(THEME_KEY, root.dataset.theme);
}

/**
 * Without TLS there is no clipboard to write to, and the text is only selected.
 * @param {Element} button
 * @returns {Promise<void>}
 */
async function copy(button) {
  const text = button.previousElementSibling;
  if (!text) return;
  try {
    await navigator.clipboard.writeText(text.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target.matches("[data-theme-switch]")) switchTheme();
  if (target.matches("[data-copy]")) void copy(target);
  if (target.matches("[data-back]")) history.back();
});

// A comment is written while the reviewer moves between the pages of a plan. It is kept until a decision is recorded.
document.addEventListener("DOMContentLoaded", () => {
  const key = `statehouse-draft ${location.pathname}`;
  if (location.search.startsWith("?done=")) sessionStorage.removeItem(key);
  const field = [...document.querySelectorAll("textarea")].find((it) => "draft" in it.dataset);
  if (!field) return;
  field.value = sessionStorage.getItem(key) ?? "";
  field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
});

// A confirmation does what was previewed, so it goes once the choices above it have changed.
document.addEventListener("input", ({ target }) => {
  if (!(target instanceof Element) || !target.closest("[data-choices]")) return;
  const confirmation = document.querySelector("[data-confirmation]");
  if (!confirmation) return;
  confirmation.textContent = "The choices have changed. Preview them before you confirm.";
  confirmation.setAttribute("role", "status");
});
