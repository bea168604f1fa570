// The frames that pages are made of.
import { type ReactNode, useId } from "react";

import { bytes, count, exactBytes } from "./format";

interface PageProps {
  title: string;
  badge?: ReactNode;
  subtitle?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, badge, subtitle, actions, children }: PageProps) {
  return (
    <>
      <title>{`${title} · Paddock`}</title>
      <header className="page-head">
        <div>
          <div className="page-title">
            <h1>{title}</h1>
            {badge}
          </div>
          {subtitle && <div className="subtitle">{subtitle}</div>}
        </div>
        {actions && <div className="actions">{actions}</div>}
      </header>
      {children}
    </>
  );
}

interface CardProps {
  title: string;
  remark?: ReactNode;
  tools?: ReactNode;
  children: ReactNode;
}

export function Card({ title, remark, tools, children }: CardProps) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <header className="card-head">
        <h2 id={id}>{title}</h2>
        <span className="remark">{remark}</span>
        {tools && <div className="actions">{tools}</div>}
      </header>
      {children}
    </section>
  );
}

interface TileProps {
  title: string;
  badge?: ReactNode;
  figure: string;
  unit?: string;
  children?: ReactNode;
}

/** A headline figure. */
export function Tile({ title, badge, figure, unit, children }: TileProps) {
  return (
    <section className="card tile" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {badge}
      </header>
      <p className="headline">
        {figure} {unit && <small>{unit}</small>}
      </p>
      {children}
    </section>
  );
}

export type Fact = [name: string, value: ReactNode];

/** Names and values. Those with no value are left out. */
export function Facts({ facts }: { facts: Fact[] }) {
  return (
    <dl className="facts">
      {facts.map(([name, value], index) =>
        value ? (
          <div key={index}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}

/** A bar beside a figure, which says the same in words. */
export function Meter({ fraction }: { fraction: number }) {
  return (
    <span className={fraction > 1 ? "meter over" : "meter"} aria-hidden>
      <span style={{ width: `${100 * Math.min(fraction || 0, 1)}%` }} />
    </span>
  );
}

export function Usage({ used, capacity }: { used: number; capacity?: number }) {
  if (capacity === undefined) return <span title={exactBytes(used)}>{bytes(used)}</span>;
  return (
    <span className="usage" title={`${count(used)} of ${exactBytes(capacity)}`}>
      <Meter fraction={used / capacity} />
      <span>
        {bytes(used)} <small>of {bytes(capacity)}</small>
      </span>
    </span>
  );
}

export function Field({
  label,
  hint,
  children,
}: {
  label: string;
  hint?: string;
  children: ReactNode;
}) {
  return (
    <label className="field">
      <span>
        {label} {hint && <small>{hint}</small>}
      </span>
      {children}
    </label>
  );
}
