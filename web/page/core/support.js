// Tells a browser that is too old. So this is no module, and has no syntax that such a browser lacks.
if (!window.CSS || !CSS.supports("inset", "0") || !CSS.supports("selector(:is(a))")) {
  document.documentElement.setAttribute("data-too-old", "");
}
