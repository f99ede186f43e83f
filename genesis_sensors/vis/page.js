// Reports bound keys, their buttons, and a held slider to page_input.py.
(() => {
  const wasListening = "gsMailbox" in window; // then the page has reconnected, perhaps to another run
  window.gsMailbox = MAILBOX;
  if (wasListening) return;

  const held = new Map(); // by what holds it: a key's code, a pointer, or the focus

  // Straight to viser's socket: of the changes that its boxes make within 50 ms, it sends only the first and the last.
  // The random number makes each value a change.
  function send(key, mods, isDown) {
    const updates = { value: JSON.stringify([key, mods, isDown, Math.random()]) };
    window.__viserMutable.sendMessage({ type: "GuiUpdateMessage", uuid: window.gsMailbox, updates });
  }

  function press(holder, key, mods = 0) {
    if (held.has(holder)) return;
    held.set(holder, [key, mods]);
    send(key, mods, true);
  }

  function release(holder) {
    if (!held.has(holder)) return;
    send(...held.get(holder), false);
    held.delete(holder);
  }

  const modsOf = (event) => event.shiftKey * 1 + event.ctrlKey * 2 + event.altKey * 4 + event.metaKey * 32;

  const SIGNS = {
    Comma: ",", Period: ".", Slash: "/", Backslash: "\\", Semicolon: ";", Quote: "'", Backquote: "`",
    BracketLeft: "[", BracketRight: "]", Minus: "-", Equal: "=",
  };

  // A key goes by its place if it is on the number pad or a modifier; else by its character, or the unshifted one.
  const namesOf = ({ code, key }) =>
    [/^(Numpad|Shift|Control|Alt|Meta)/.test(code) ? code : key, key, /^(?:Key|Digit)(.)$/.exec(code)?.[1] ?? SIGNS[code]]
      .filter((name, k) => name && (k < 2 || !/^[a-z]$/i.test(key)))
      .map((name) => name.toLowerCase());

  const listen = (type, act) => window.addEventListener(type, act, true);

  listen("keydown", (event) => {
    if (event.target.matches?.("input:not([type=checkbox]), textarea")) return;
    const mods = modsOf(event);
    const bound = [...document.querySelectorAll(".gs-keys button")].map((button) => button.dataset);
    const fits = (name) => (data) => data.key === name && (data.mods === "" || +data.mods === mods);
    const name = namesOf(event).find((name) => bound.some(fits(name)));
    if (!name) return;
    press(event.code, name, mods);
    event.stopPropagation(); // or it would also move the camera
    const isTheBrowsers = (event.ctrlKey || event.metaKey) && !bound.filter(fits(name)).some((data) => data.mods);
    if (!isTheBrowsers) event.preventDefault();
  });
  listen("keyup", (event) => {
    if (held.has(event.code)) event.preventDefault(); // or Space would also click the button that has the focus
    release(event.code);
  });
  listen("pointerdown", (event) => {
    const button = event.target.closest?.(".gs-keys button");
    if (button) press("pointer", button.dataset.key, +button.dataset.mods);
    else if (event.target.closest?.(".mantine-Slider-root")) press("pointer", "slider");
    if (event.target.matches?.("canvas")) document.activeElement?.blur(); // back from a box to the keys
  });
  listen("click", (event) => {
    const button = event.detail === 0 && event.target.closest?.(".gs-keys button"); // by Enter, not by a pointer
    if (!button) return;
    press("click", button.dataset.key, +button.dataset.mods);
    release("click");
  });
  listen("pointerup", () => release("pointer"));
  listen("pointercancel", () => release("pointer"));
  listen("focusin", (event) => event.target.matches?.(".mantine-Slider-root ~ * input") && press("focus", "slider"));
  listen("focusout", () => release("focus"));
  window.addEventListener("blur", () => [...held.keys()].forEach(release));
})();
