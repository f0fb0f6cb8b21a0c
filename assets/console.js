// What the pages gain from a script: a theme switch, copy buttons, drafts and a way back. They work without it.
/* global document, getSelection, history, localStorage, matchMedia, navigator, sessionStorage */
/* global addEventListener, location, setTimeout, Element, FormData */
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

// A comment or a policy is written while other pages are visited, or other forms are sent. It is kept until its own
// form is sent: if that is refused, the server fills it in again.
document.addEventListener("DOMContentLoaded", () => {
  const field = [...document.querySelectorAll("textarea")].find((it) => "draft" in it.dataset);
  if (!field?.form) return;
  const key = `statehouse-draft ${field.form.getAttribute("action")} ${new FormData(field.form).get("editing")}`;
  field.value = sessionStorage.getItem(key) ?? field.value;
  field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
  field.form.addEventListener("submit", () => sessionStorage.removeItem(key));
});

// A confirmation does what was previewed, so it goes once the choices above it have changed.
document.addEventListener("input", ({ target }) => {
  if (!(target instanceof Element) || !target.closest("[data-choices]")) return;
  const confirmation = document.querySelector("[data-confirmation]");
  if (!confirmation) return;
  confirmation.textContent = "The choices have changed. Preview them before you confirm.";
  confirmation.setAttribute("role", "status");
});

// Back may bring a page out of the browser's memory, whose forms have been sent and compare with outdated values.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) location.reload();
});

// A refused form is the answer to a post. Back and reload should lead to its page, and not send it again.
if (root.dataset.address) history.replaceState(null, "", root.dataset.address);
