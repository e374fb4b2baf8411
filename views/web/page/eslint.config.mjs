import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    files: ["*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      "no-undef": "off", // The scripts share one scope, which tsc checks.
      "no-unused-vars": ["error", { vars: "local", argsIgnorePattern: "^_" }],
      "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "insertAdjacentHTML" }],
      eqeqeq: "error",
      "prefer-const": "error",
    },
  },
];
