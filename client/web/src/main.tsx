import "@fontsource-variable/inter/wght.css";
import "./styles/index.css";

import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, matchPath } from "react-router-dom";

import { followOtherTabs } from "./api/client";
import { prefetch, queryClient } from "./api/queries";
import { App } from "./app/App";
import { restoreTheme } from "./app/ThemeButton";

prefetch(matchPath("/jobs/:id/*", location.pathname)?.params.id);
restoreTheme();
followOtherTabs();

createRoot(document.getElementById("root") ?? document.body).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <BrowserRouter>
        <App />
      </BrowserRouter>
    </QueryClientProvider>
  </StrictMode>,
);
