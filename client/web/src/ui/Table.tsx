import { Fragment, type ReactNode } from "react";

import { useIsNarrow } from "./screen";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  numeric?: boolean;
  /** On a narrow screen, Table moves it under the row, and LongTable leaves it out. */
  minor?: boolean;
}

export function classOf({ numeric, minor }: Pick<Column<never>, "numeric" | "minor">): string {
  return [numeric && "numeric", minor && "minor"].filter(Boolean).join(" ");
}

export function Cells<Row>({ columns, row }: { columns: Column<Row>[]; row: Row }) {
  return columns.map((column) => (
    <td key={column.title} className={classOf(column)}>
      {column.cell(row)}
    </td>
  ));
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  /** Needed where rows come and go while the user works with them. */
  keyOf?: (row: Row) => string;
}

function MinorCells<Row>({
  columns,
  row,
  span,
}: {
  columns: Column<Row>[];
  row: Row;
  span: number;
}) {
  return (
    <tr className="minor-cells">
      <td colSpan={span}>
        <div>
          {columns.map(({ title, cell }) => (
            <div key={title} data-title={title}>
              {cell(row)}
            </div>
          ))}
        </div>
      </td>
    </tr>
  );
}

/** For up to a few hundred rows. LongTable takes any number. */
export function Table<Row>({ label, columns, rows, keyOf }: Props<Row>) {
  const moved = useIsNarrow() ? columns.filter(({ minor }) => minor) : [];
  const kept = columns.filter((column) => !moved.includes(column));
  return (
    <div className="table-frame">
      <table aria-label={label}>
        <thead>
          <tr>
            {kept.map((column) => (
              <th key={column.title} className={classOf(column)}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <Fragment key={keyOf?.(row) ?? index}>
              <tr>
                <Cells columns={kept} row={row} />
              </tr>
              {moved.length > 0 && <MinorCells columns={moved} row={row} span={kept.length} />}
            </Fragment>
          ))}
        </tbody>
      </table>
    </div>
  );
}
