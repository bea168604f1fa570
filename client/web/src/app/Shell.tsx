import { CircleAlert, LogOut } from "lucide-react";
import { Component, type ReactNode, useLayoutEffect } from "react";
import { Link, NavLink, useLocation } from "react-router-dom";

import { storeToken } from "../api/client";
import type { Token } from "../api/messages";
import { words } from "../ui/format";
import { Empty } from "../ui/states";
import { ThemeButton } from "./ThemeButton";

const SECTIONS = ["jobs", "compare", "trends", "farm"];

/** Keeps a fault in one page from blanking the whole window. */
class FaultBoundary extends Component<{ children: ReactNode }, { fault?: string }> {
  override state: { fault?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { fault: String(error) };
  }

  override render() {
    if (this.state.fault === undefined) return this.props.children;
    return (
      <Empty icon={CircleAlert} title="This page could not be drawn">
        Reload it. If that does not help, report this with the page’s address: {this.state.fault}
      </Empty>
    );
  }
}

function signOut() {
  storeToken(undefined);
  // Nothing that the token could see stays in memory.
  location.reload();
}

export function Shell({ caller, children }: { caller: Token | undefined; children: ReactNode }) {
  // The views of one job count as one page.
  const page = useLocation().pathname.split("/", 3).join("/");
  // Before the page scrolls to its selection.
  useLayoutEffect(() => {
    scrollTo(0, 0);
  }, [page]);

  return (
    <>
      <a className="skip-link button" href="#main">
        Skip to the content
      </a>
      <header className="top-bar">
        <Link className="brand" to="/jobs" aria-label="Paddock">
          <img src="/icon.svg" alt="" />
          <span className="minor">Paddock</span>
        </Link>
        <nav aria-label="Sections">
          {SECTIONS.map((section) => (
            <NavLink key={section} to={`/${section}`}>
              {words(section)}
            </NavLink>
          ))}
        </nav>
        {caller && (
          <span className="caller minor">
            <bdi>{caller.name}</bdi> · {caller.role.toLowerCase()}
          </span>
        )}
        <ThemeButton />
        {caller && (
          <button className="quiet icon" aria-label="Sign out" title="Sign out" onClick={signOut}>
            <LogOut />
          </button>
        )}
      </header>
      <main id="main" tabIndex={-1}>
        <FaultBoundary key={page}>{children}</FaultBoundary>
      </main>
    </>
  );
}
