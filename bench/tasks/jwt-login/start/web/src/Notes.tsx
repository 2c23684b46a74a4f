import { useEffect, useState } from "react";

import { getNotes } from "./api";

export function Notes() {
  const [notes, setNotes] = useState<string[]>([]);
  useEffect(() => {
    getNotes().then(setNotes, console.warn);
  }, []);
  return (
    <ul>
      {notes.map((note, index) => (
        <li key={index}>{note}</li>
      ))}
    </ul>
  );
}
