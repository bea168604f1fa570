// The submit form's fields, made from the options' declarations.
import { type ChangeEvent, type ReactNode, useState } from "react";

import type { Target } from "../api/messages";
import { type JobOption, optionNamed, OPTIONS } from "../api/options";
import { bytes } from "../ui/format";
import { Field } from "../ui/layout";
import { inRole, type Role, ROLES } from "./attachments";
import { type Draft, RANDOM_CALIBRATION, takesFile, withFiles } from "./draft";
import { FileField, MAIN_ROLES } from "./FileFields";

// The top of the form has these, and the first folded section the next.
const AT_TOP = [...MAIN_ROLES, "target", "io", "project"];
const WITH_LIMITS = ["model-name", "budget", "region"];
const OTHERS = OPTIONS.filter(
  ({ name, label }) => label && ![...AT_TOP, ...WITH_LIMITS].includes(name),
);
const UNITS: Partial<Record<string, string>> = { DB: "dB", PERCENT: "%" };

export interface FormProps {
  draft: Draft;
  onChange: (draft: Draft) => void;
}

export function setValues({ draft, onChange }: FormProps, values: Draft["values"]): void {
  onChange({ ...draft, values: { ...draft.values, ...values } });
}

/** The properties that tie a control to a value of the draft. */
export function bound(form: FormProps, name: string) {
  return {
    name,
    value: form.draft.values[name] ?? "",
    onChange: ({ target }: ChangeEvent<HTMLElement & { value: string }>) =>
      setValues(form, { [name]: target.value }),
  };
}

function Switch({ name, title, ...form }: FormProps & { name: string; title?: string }) {
  return (
    <input
      type="checkbox"
      name={name}
      title={title}
      checked={!!form.draft.values[name]}
      onChange={({ target }) => setValues(form, { [name]: target.checked ? "true" : "" })}
    />
  );
}

// Numbers are plain text, as a browser cannot show its own complaint inside a folded section.
function Control({ option, ...form }: FormProps & { option: JobOption }) {
  const { name, help, choices, example, field } = option;
  const common = { ...bound(form, name), title: help };
  if (field.repeated) {
    const placeholder = example || choices.join(", ") || option.form;
    return <textarea {...common} rows={2} placeholder={placeholder} />;
  }
  if (choices.length > 0) {
    return (
      <select {...common}>
        <option value="">Default</option>
        {choices.map((choice) => (
          <option key={choice}>{choice}</option>
        ))}
      </select>
    );
  }
  return field.type === "BOOL" ? (
    <Switch name={name} title={help} {...form} />
  ) : (
    <input {...common} />
  );
}

export function OptionField({ name, ...form }: FormProps & { name: string }) {
  const option = optionNamed(name);
  const { draft, onChange } = form;
  return (
    <>
      {!takesFile(option) && (
        <Field
          label={option.label}
          hint={option.field.repeated ? "one a line" : UNITS[option.form]}
        >
          <Control option={option} {...form} />
        </Field>
      )}
      {name in ROLES && (
        <FileField
          role={name as Role}
          files={draft.files}
          onChange={(files) => onChange(withFiles(draft, files))}
        />
      )}
    </>
  );
}

/** A field for each region, if the target's are known. All edit the one option. */
function Capacities({ target, ...form }: FormProps & { target: Target | undefined }) {
  if (!target) return <OptionField name="region" {...form} />;
  const lines = (form.draft.values.region ?? "").split("\n").filter(Boolean);
  const given = new Map(lines.map((line) => line.split(/=(.*)/, 2) as [string, string]));
  const own = new Map(target.regions.map(({ name, capacityBytes }) => [name, capacityBytes]));
  const set = (name: string, size: string) => {
    const entries = [...new Map(given).set(name, size)].filter(([, size]) => size.trim());
    setValues(form, { region: entries.map((entry) => entry.join("=")).join("\n") });
  };
  return [...new Set([...own.keys(), ...given.keys()])].map((name) => (
    <Field key={name} label={`${optionNamed("region").label} of ${name}`} hint="bytes, or 64KiB">
      <input
        name="region"
        value={given.get(name) ?? ""}
        placeholder={own.get(name) === undefined ? "No limit" : bytes(own.get(name))}
        onChange={(event) => set(name, event.target.value)}
      />
    </Field>
  ));
}

interface SectionProps {
  title: string;
  names: string[];
  draft: Draft;
  children: ReactNode;
}

/** Says how much is set in it, so that folding it hides nothing. */
function Section({ title, names, draft: { values, files }, children }: SectionProps) {
  const set = names.filter((name) => !!values[name] || inRole(files, name as Role).length > 0);
  const [startsOpen] = useState(set.length > 0);
  return (
    <details open={startsOpen}>
      <summary>
        {title} {set.length > 0 && <span className="count">{set.length} set</span>}
      </summary>
      <div className="form-grid">{children}</div>
    </details>
  );
}

export function MoreOptions({ target, ...form }: FormProps & { target: Target | undefined }) {
  const section = (heading: string) => {
    const names = OTHERS.filter((option) => option.heading === heading).map(({ name }) => name);
    const calibrates = heading === optionNamed("calibration").heading;
    return (
      <Section
        key={heading}
        title={heading}
        names={calibrates ? [...names, RANDOM_CALIBRATION] : names}
        draft={form.draft}
      >
        {names.map((name) => (
          <OptionField key={name} name={name} {...form} />
        ))}
        {calibrates && (
          <Field label="Calibrate on random data">
            <Switch name={RANDOM_CALIBRATION} {...form} />
          </Field>
        )}
      </Section>
    );
  };
  return (
    <>
      <Section title="Name, limits and budget" names={WITH_LIMITS} draft={form.draft}>
        <OptionField name="model-name" {...form} />
        <OptionField name="budget" {...form} />
        <Capacities target={target} {...form} />
      </Section>
      {[...new Set(OTHERS.map(({ heading }) => heading))].map(section)}
    </>
  );
}
