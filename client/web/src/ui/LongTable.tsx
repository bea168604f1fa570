import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { useEffect, useId, useMemo, useRef, useState } from "react";

import { moveByKeys } from "./keys";
import { useReveal } from "./screen";
import { Cells, classOf, type Column } from "./Table";
import { useUrlQuery } from "./url";

/** Of the head too. The style sheet holds rows to it. */
const ROW_HEIGHT = 36;

export interface SortableColumn<Row> extends Column<Row> {
  /** Its name in the URL. */
  id: string;
  sortBy: (row: Row) => number | string;
  /** In pixels. Columns without one share the rest. */
  width?: number;
}

interface Props<Row> {
  label: string;
  columns: SortableColumn<Row>[];
  rows: Row[];
  /** A column's id, after "-" for falling order. */
  defaultSort: string;
  isSelected?: (row: Row) => boolean;
  onSelect?: (row: Row) => void;
}

const collator = new Intl.Collator("en", { numeric: true });

function sorted<Row>(rows: Row[], columns: SortableColumn<Row>[], sort: string): Row[] {
  const column = columns.find(({ id }) => sort === id || sort === `-${id}`);
  if (!column) return rows;
  const direction = sort === column.id ? 1 : -1;
  return rows.toSorted((first, second) => {
    const [a, b] = [column.sortBy(first), column.sortBy(second)];
    const order = typeof a === "number" ? a - Number(b) : collator.compare(a, String(b));
    return direction * order;
  });
}

interface HeadingProps<Row> {
  column: SortableColumn<Row>;
  sort: string;
  onSort: (sort: string) => void;
}

function Heading<Row>({ column, sort, onSort }: HeadingProps<Row>) {
  const [rising, falling] = [column.id, `-${column.id}`];
  const [first, second] = column.numeric ? [falling, rising] : [rising, falling];
  const order = sort === rising ? "ascending" : sort === falling ? "descending" : undefined;
  return (
    <th className={classOf(column)} style={{ width: column.width }} aria-sort={order}>
      <button onClick={() => onSort(sort === first ? second : first)}>
        {column.title}
        {order && (order === "ascending" ? <ArrowUp /> : <ArrowDown />)}
      </button>
    </th>
  );
}

/** A sortable table that renders only the rows in view. The URL holds its order. */
export function LongTable<Row>(props: Props<Row>) {
  const { label, columns, defaultSort, isSelected, onSelect } = props;
  const id = useId();
  const query = useUrlQuery();
  const sort = query.get("sort") || defaultSort;
  const rows = useMemo(() => sorted(props.rows, columns, sort), [props.rows, columns, sort]);

  const frame = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => frame.current,
    estimateSize: () => ROW_HEIGHT,
    paddingStart: ROW_HEIGHT,
    scrollPaddingStart: ROW_HEIGHT,
    overscan: 8,
  });
  const visible = virtualizer.getVirtualItems();

  // Several rows may stand for one selection, and some for none, so the keys keep their own place.
  const [picked, setPicked] = useState<Row>();
  const firstSelected = rows.findIndex((row) => isSelected?.(row));
  const holdsPick = picked !== undefined && (firstSelected < 0 || isSelected?.(picked));
  const position = holdsPick ? rows.indexOf(picked) : firstSelected;
  const pick = (index: number) => {
    const row = rows[index];
    if (row === undefined) return;
    setPicked(row);
    onSelect?.(row);
  };
  useEffect(() => {
    if (position >= 0) virtualizer.scrollToIndex(position);
  }, [position, virtualizer]);
  useReveal(frame, position >= 0);

  return (
    <div className="table-frame long" ref={frame}>
      <table
        aria-label={label}
        aria-rowcount={rows.length + 1}
        {...(onSelect && {
          role: "grid",
          tabIndex: 0,
          "aria-activedescendant": position < 0 ? undefined : `${id}-${position}`,
          onKeyDown: moveByKeys(position, rows.length, (index) => {
            pick(index);
            frame.current?.scrollIntoView({ block: "nearest" });
          }),
        })}
      >
        <thead>
          <tr aria-rowindex={1}>
            {columns.map((column) => (
              <Heading
                key={column.id}
                column={column}
                sort={sort}
                onSort={(sort) => query.set({ sort })}
              />
            ))}
          </tr>
        </thead>
        <tbody>
          <tr aria-hidden style={{ height: ROW_HEIGHT * (visible[0]?.index ?? 0) }} />
          {visible.map(({ index }) => (
            <tr
              key={index}
              id={`${id}-${index}`}
              aria-rowindex={index + 2}
              aria-selected={isSelected?.(rows[index] as Row)}
              onClick={() => pick(index)}
            >
              <Cells columns={columns} row={rows[index] as Row} />
            </tr>
          ))}
          <tr
            aria-hidden
            style={{ height: ROW_HEIGHT * (rows.length - 1 - (visible.at(-1)?.index ?? -1)) }}
          />
        </tbody>
      </table>
    </div>
  );
}
