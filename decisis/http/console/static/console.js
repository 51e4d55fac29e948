// Every page works without this script. It adds printing, and keeps the parts marked `data-refresh` up to date.
"use strict";

for (const button of document.querySelectorAll("[data-print]")) {
  button.hidden = false;
  button.addEventListener("click", () => print());
}

let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll("details:not([open])")];
  for (const details of opened) details.open = true;
});
addEventListener("afterprint", () => opened.forEach((details) => (details.open = false)));

// <div id="stages" data-refresh="2"> is read again from this address every 2 seconds, until it comes without the mark.
for (const part of document.querySelectorAll("[data-refresh]")) {
  const bar = document.createElement("p");
  const pause = Object.assign(document.createElement("button"), { type: "button", className: "outline small" });
  const state = Object.assign(document.createElement("span"), { className: "muted", role: "status" });
  let paused = false;
  bar.className = "actions";
  bar.append(pause, state);
  part.after(bar);
  pause.textContent = "Pause updates";
  pause.addEventListener("click", () => {
    paused = !paused;
    pause.textContent = paused ? "Resume updates" : "Pause updates";
  });

  const refresh = async () => {
    if (!paused && !document.hidden && !part.contains(document.activeElement)) {
      try {
        const response = await fetch(location.href, { headers: { "X-Refresh": "1" }, redirect: "error" });
        const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(part.id);
        part.replaceChildren(...fresh.childNodes);
        state.textContent = "";
        if (!fresh.dataset.refresh) return bar.remove();
      } catch {
        state.textContent = "This is out of date: the last update failed. Reload the page to see why.";
      }
    }
    setTimeout(refresh, part.dataset.refresh * 1000);
  };
  setTimeout(refresh, part.dataset.refresh * 1000);
}
