import { Notes } from "./Notes";

export function App() {
  return <Notes />;
}
