import { useMutation } from "@tanstack/react-query";
import type { ComponentProps } from "react";
import { useNavigate } from "react-router-dom";

import { Dialog } from "./Dialog";
import { Refusal } from "./states";

interface Props extends ComponentProps<"button"> {
  /** Gives the path of the page to go to, if there is one. */
  act: () => Promise<string | undefined>;
  /** The title of its error, such as "Not cancelled". */
  failure: string;
}

/** Asks the daemon to do something, once for each click or double click. */
export function ActionButton({ act, failure, ...button }: Props) {
  const navigate = useNavigate();
  const action = useMutation({ mutationFn: act });
  const start = () => action.mutate(undefined, { onSuccess: (path) => path && navigate(path) });
  return (
    <>
      <button
        {...button}
        disabled={action.isPending}
        // By the second click of two, another action may lie under the pointer.
        onClick={({ detail }) => detail < 2 && start()}
      />
      {action.error && (
        <Dialog title={failure} onClose={action.reset}>
          <Refusal error={action.error} />
        </Dialog>
      )}
    </>
  );
}
