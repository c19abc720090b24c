// Keeps the parts marked `data-live` true while the tab is open. It touches no form, so what is typed stays.
const shown = new Map();
async function refresh() {
  const offline = document.getElementById("offline");
  try {
    // The address is built from its parts, since `fetch` refuses one that has a password.
    const address = location.origin + location.pathname + "?live=true";
    const answer = await fetch(address, { signal: AbortSignal.timeout(6000) });
    if (!answer.ok) throw new Error(answer.statusText);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    document.title = fresh.title;
    for (const part of fresh.querySelectorAll("[data-live]")) {
      // A part that is the same stays, and so does the command that someone has selected in it.
      if (shown.get(part.id) !== part.outerHTML) document.getElementById(part.id)?.replaceWith(part);
      shown.set(part.id, part.outerHTML);
    }
    offline.hidden = true;
  } catch {
    offline.hidden = false;
    document.title = "sequence: no answer";
  }
  setTimeout(refresh, 2000);
}
for (const part of document.querySelectorAll("[data-live]")) shown.set(part.id, part.outerHTML);
setTimeout(refresh, 2000);
