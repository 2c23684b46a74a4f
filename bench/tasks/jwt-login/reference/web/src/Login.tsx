import { useState } from "react";

import { login } from "./api";

export function Login() {
  const [username, setUsername] = useState("");
  const [password, setPassword] = useState("");
  const [error, setError] = useState("");
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        login(username, password).catch((cause: Error) => setError(cause.message));
      }}
    >
      <input name="username" value={username} onChange={(event) => setUsername(event.target.value)} />
      <input name="password" type="password" value={password} onChange={(event) => setPassword(event.target.value)} />
      <button type="submit">Log in</button>
      {error && <p role="alert">{error}</p>}
    </form>
  );
}
