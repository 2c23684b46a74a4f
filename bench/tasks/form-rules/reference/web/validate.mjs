const CHECKS = {
  Text({ shortest, longest, pattern }, value) {
    const length = [...value].length;
    if (length < shortest) return "too_short";
    if (longest !== null && length > longest) return "too_long";
    if (pattern && !new RegExp(`^(?:${pattern})$`, "u").test(value)) return "malformed";
  },
  Whole({ least, most }, value) {
    if (!/^-?[0-9]{1,9}$/.test(value)) return "not_a_number";
    if (least !== null && Number(value) < least) return "too_small";
    if (most !== null && Number(value) > most) return "too_large";
  },
  Choice: ({ options }, value) => !options.includes(value) && "unknown",
  Same: ({ other }, value, text) => value !== text(other) && "different",
};

export function validate(rulesJson, values) {
  const text = (name) => (values[name] ?? "").replace(/^[ \t]+|[ \t]+$/g, "");
  const errors = Object.entries(JSON.parse(rulesJson)).map(([name, rule]) => [
    name,
    text(name) ? CHECKS[rule.kind](rule, text(name), text) : rule.required && "required",
  ]);
  return Object.fromEntries(errors.filter(([, error]) => error));
}
