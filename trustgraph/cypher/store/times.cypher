// The time of the edge `x`, read one way by everything that compares or returns it.

// name: microseconds
// Since 1970, or null: the driver takes ten times as long over a datetime. As in a file, a number's size shows whether
// it counts seconds, or thousandths, millionths or billionths of one. Before 1970, epochSeconds rounds a fraction up.
CASE WHEN x.at IS NOT NULL THEN [time IN CASE
  WHEN x.at IS :: INTEGER | FLOAT THEN [toInteger(CASE
    WHEN NOT 1e8 <= abs(toFloat(x.at)) < 1e20 THEN null
    WHEN abs(x.at) < 1e11 THEN x.at * 1000000
    WHEN abs(x.at) < 1e14 THEN x.at * 1000
    WHEN abs(x.at) < 1e17 THEN x.at
    WHEN abs(x.at) < 1e20 THEN x.at / 1000
  END)]
  WHEN x.at IS :: ZONED DATETIME | LOCAL DATETIME | DATE THEN [at IN [CASE
    WHEN x.at IS :: ZONED DATETIME THEN x.at
    WHEN x.at IS :: LOCAL DATETIME THEN datetime({datetime: x.at, timezone: 'UTC'})
    ELSE datetime({date: x.at, timezone: 'UTC'})
  END] WHERE 0 <= at.year <= 10000 | datetime.truncate('second', at).epochSeconds * 1000000 + at.microsecond]<<attached
  WHEN x.at IS :: STRING THEN %text_microseconds>>
END WHERE -62135596800000000 <= time < 253402300800000000][0] END

// name: text_microseconds
// A list of one time, or of none. datetime() fails on what it can't read, so it gets only days and times that exist.
CASE WHEN x.at =~ '[0-9]{9,14}' THEN [toInteger(x.at) * CASE WHEN size(x.at) < 12 THEN 1000000 ELSE 1000 END]
ELSE [at IN [text IN [replace(replace(trim(split(x.at, '[')[0]), 'UTC', 'Z'), '/', '-')] WHERE text =~ '%iso_day%iso_time' |
  datetime(left(text, 10) + 'T' + CASE
    WHEN size(text) = 10 THEN '00:00Z'
    WHEN text =~ '.{11}.*[Z+-].*' THEN replace(substring(text, 11), ' ', '')
    ELSE substring(text, 11) + 'Z' END)
] | datetime.truncate('second', at).epochSeconds * 1000000 + at.microsecond] END

// name: iso_day
([0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|%leap_year-02-29)

// name: leap_year
([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)

// name: iso_time
([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?( ?(Z|[+-](0[0-9]|1[0-7])(:?[0-5][0-9])?))?)?

// name: undatable
(x.at IS NOT NULL AND (%microseconds) IS NULL)

// name: time_or_sentinel
// `collect` drops nulls, so no date is numpy's "not a time", and one that can't be read is false.
// The usual kind of time takes a short cut, since every list pays for each of its user's edges.
CASE WHEN x.at IS NULL THEN -9223372036854775808
  WHEN CASE WHEN x.at IS :: ZONED DATETIME THEN 0 <= x.at.epochSeconds < 253402300800 END
    THEN x.at.epochSeconds * 1000000 + x.at.microsecond
  ELSE coalesce(%microseconds, false) END

// name: no_time
// Swapped in where dates aren't wanted, which spares the server a second of planning.
null
