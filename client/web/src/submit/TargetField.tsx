import { useState } from "react";

import type { Target } from "../api/messages";
import { optionNamed } from "../api/options";
import { bytes } from "../ui/format";
import { Field } from "../ui/layout";
import { sum } from "../ui/numbers";
import { ALL_BOARDS } from "./draft";
import { bound, type FormProps, setValues } from "./OptionFields";

const TOSA_SPECIFICATION = "TOSA-1.0+INT+FP";
const ANOTHER = "another";

function choiceOf({ name, core, isBoard, regions, flashCapacityBytes, unavailable }: Target) {
  const ram = sum(regions.map(({ capacityBytes = 0 }) => capacityBytes));
  return (
    <option key={name} value={name} disabled={unavailable !== ""} title={unavailable}>
      {name}
      {isBoard && `: ${core}, ${bytes(ram)} RAM, ${bytes(flashCapacityBytes)} flash`}
    </option>
  );
}

export function TargetField({ targets, ...form }: FormProps & { targets: Target[] }) {
  const name = form.draft.values.target ?? "";
  const [typing, setTyping] = useState(false);
  const isListed = !typing && ["", ALL_BOARDS, ...targets.map(({ name }) => name)].includes(name);
  const choose = (choice: string) => {
    setTyping(choice === ANOTHER);
    // Capacities that were meant for one target say nothing true of another.
    setValues(form, { target: choice === ANOTHER ? TOSA_SPECIFICATION : choice, region: "" });
  };
  return (
    <>
      <Field label={optionNamed("target").label}>
        <select
          name="target"
          value={isListed ? name : ANOTHER}
          onChange={(event) => choose(event.target.value)}
        >
          <optgroup label="Boards">
            <option value={ALL_BOARDS}>All boards, side by side</option>
            {targets.filter(({ isBoard }) => isBoard).map(choiceOf)}
          </optgroup>
          <optgroup label="Without limits on memory">
            {targets.filter(({ isBoard }) => !isBoard).map(choiceOf)}
          </optgroup>
          <optgroup label="Your own">
            <option value="">That of the target file</option>
            <option value={ANOTHER}>Another name or TOSA specification</option>
          </optgroup>
        </select>
      </Field>
      {!isListed && (
        <Field label="Name or TOSA specification">
          <input {...bound(form, "target")} onFocus={() => setTyping(true)} />
        </Field>
      )}
    </>
  );
}
