import js from "@eslint/js";
import globals from "globals";

const parsesMarkup = "Names from a run must stay text: let Preact make the elements.";

export default [
  { ignores: ["page/vendor"] },
  js.configs.recommended,
  {
    files: ["page/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "prefer-const": "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: "Identifier[name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]",
          message: parsesMarkup,
        },
        { selector: "TemplateElement[value.raw=/InnerHTML/]", message: parsesMarkup },
      ],
    },
  },
  {
    files: ["tests/**", "benches/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
