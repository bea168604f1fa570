import { type RefObject, useEffect, useState, useSyncExternalStore } from "react";
import { NavigationType, useNavigationType } from "react-router-dom";

/** As in the style sheets. */
const narrow = matchMedia("(width < 860px)");

function subscribe(onChange: () => void): () => void {
  narrow.addEventListener("change", onChange);
  return () => narrow.removeEventListener("change", onChange);
}

export function useIsNarrow(): boolean {
  return useSyncExternalStore(subscribe, () => narrow.matches);
}

/** Scrolls the page to an element that holds the selection of a link from outside. */
export function useReveal(element: RefObject<HTMLElement | null>, hasSelection: boolean): void {
  const [reveals] = useState(useNavigationType() === NavigationType.Pop && hasSelection);
  useEffect(() => {
    if (reveals) element.current?.scrollIntoView({ block: "nearest" });
  }, [element, reveals]);
}
