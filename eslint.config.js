import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/", "build-*/", "data/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
  {
    files: ["broker/console/www/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-console": "error",
      // Users' text must stay text. The content security policy would refuse these too, but only when they ran.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
