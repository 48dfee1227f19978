import { call } from "../lib/api.js";
import { connectionStringCredentials, credentials, keyCredentials, setCredentials } from "../lib/credentials.js";
import { h } from "../lib/dom.js";
import { field, form, input, submitButton } from "../ui/forms.js";
import { notice } from "../ui/parts.js";

export function signInPage() {
  document.title = "Sign in · braid";
  const refused = credentials();
  setCredentials(null);
  const name = input({ autocomplete: "username" });
  const secret = input({ type: "password", autocomplete: "current-password" });
  const connectionString = input({ type: "password", placeholder: "Endpoint=sb://…" });

  async function signIn() {
    if (!connectionString.value && !(name.value && secret.value)) {
      throw new Error("Give a key's name and secret, or a connection string.");
    }
    const given = connectionString.value
      ? connectionStringCredentials(connectionString.value)
      : keyCredentials(name.value.trim(), secret.value.trim());
    await call("GET", "hubs", { query: { limit: 1 }, headers: { authorization: given.authorization } });
    setCredentials(given);
    location.reload(); // So that nothing seen with an earlier key stays in memory.
  }

  const fields = [
    field("Key name", name),
    field("Secret", secret),
    h("p", { class: "divider" }, "or"),
    field("Connection string", connectionString, "Or a token: SharedAccessSignature sr=…"),
  ];
  return h(
    "section",
    { class: "card sign-in" },
    h("h1", {}, "Sign in"),
    h("p", { class: "muted" }, "This broker needs an access key. It is kept for this tab only."),
    refused &&
      notice("warn", `The broker no longer accepts '${refused.name}'. It may have expired, or been withdrawn.`),
    form("fields", signIn, fields, submitButton("Sign in", "primary")),
  );
}
