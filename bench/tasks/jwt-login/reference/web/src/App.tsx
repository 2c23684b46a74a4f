import { useEffect, useRef, useState, useSyncExternalStore } from "react";

import { getName, logout } from "./api";
import { Login } from "./Login";
import { Notes } from "./Notes";
import { getToken, onToken } from "./session";

function onHash(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

function Profile() {
  const [name, setName] = useState("");
  useEffect(() => {
    getName().then(setName, console.warn);
  }, []);
  return <p id="username">{name}</p>;
}

export function App() {
  const token = useSyncExternalStore(onToken, getToken);
  const hash = useSyncExternalStore(onHash, () => location.hash);
  const wanted = useRef("#/notes");
  useEffect(() => {
    if (!token && hash !== "#/login") {
      wanted.current = hash === "#/profile" ? hash : "#/notes";
      location.hash = "#/login";
    } else if (token && hash === "#/login") {
      location.hash = wanted.current;
    }
  }, [token, hash]);
  if (!token || hash === "#/login") return <Login />;
  return (
    <main>
      {hash === "#/profile" ? <Profile /> : <Notes />}
      <button id="logout" onClick={logout}>
        Log out
      </button>
    </main>
  );
}
