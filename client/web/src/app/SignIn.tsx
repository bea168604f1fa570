import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import { call, hasCode, rpc, storeToken } from "../api/client";
import { queryClient } from "../api/queries";
import { Field } from "../ui/layout";
import { Refusal } from "../ui/states";

const UNKNOWN_TOKEN =
  "The daemon does not know this token. It may be mistyped, expired or revoked.";

async function signIn(token: string): Promise<void> {
  // Nothing else can travel in a header.
  if (!/^[!-~]+$/.test(token)) throw new Error(UNKNOWN_TOKEN);
  storeToken(token);
  try {
    const { caller } = await call(rpc.getServer, {});
    if (caller?.role === "WORKER")
      throw new Error("This is a worker's token, which reads no jobs.");
  } catch (error) {
    storeToken(undefined);
    throw hasCode(error, "UNAUTHENTICATED") ? new Error(UNKNOWN_TOKEN) : error;
  }
  await queryClient.resetQueries();
}

/** `refusal` is why the daemon no longer takes the stored token. */
export function SignIn({ refusal }: { refusal: Error | null }) {
  const [token, setToken] = useState("");
  const attempt = useMutation({ mutationFn: signIn });

  return (
    <main className="sign-in">
      <title>Sign in · Paddock</title>
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate(token.trim());
        }}
      >
        <img src="/icon.svg" alt="" />
        <h1>Sign in to Paddock</h1>
        <Field label="Token">
          <input
            type="password"
            autoComplete="current-password"
            autoFocus
            required
            value={token}
            onChange={(event) => setToken(event.target.value)}
          />
        </Field>
        {attempt.isIdle && <Refusal title="Signed out" error={refusal} />}
        <Refusal title="Not signed in" error={attempt.error} />
        <button className="primary" disabled={attempt.isPending}>
          Sign in
        </button>
        <p className="remark">
          An admin of this daemon makes tokens with <code>paddock token create</code>. Yours stays
          in this browser until you sign out.
        </p>
      </form>
    </main>
  );
}
