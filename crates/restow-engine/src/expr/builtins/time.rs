//! Dates and times, in UTC only.
//!
//! As in jq, a time is a number of seconds since 1970, or "broken down": the list of year, month from 0, day, hour,
//! minute, second, weekday from Sunday and day of the year from 0.

use jiff::civil::DateTime;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use restow_document::Data;

use super::Function;
use crate::expr::arithmetic::float;
use crate::expr::budget;
use crate::expr::val::{Outcome, Val, fail};

type Parsed<T> = Result<T, Box<dyn std::error::Error>>;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

pub(super) fn all() -> Vec<Function> {
    vec![
        function!("gmtime", |input| Ok(broken_down(time(&input)?))),
        function!("mktime", |input| Ok(Val::given(time(&input)?.duration_since(EPOCH).as_secs_f64().floor() as i64))),
        function!("fromdate", |input| {
            input.string()?;
            Ok(float(time(&input)?.duration_since(EPOCH).as_secs_f64()))
        }),
        function!("strftime", |input, format| {
            // A directive of five bytes can ask for 255 columns.
            budget::bytes(format.string()?.len() * 64)?;
            let zoned = time(&input)?.to_zoned_datetime(TimeZone::UTC).map_err(fail)?;
            strtime::format(format.string()?, &zoned).map(Val::text).map_err(fail)
        }),
        function!("strptime", |input, format| {
            let time = parse(input.string()?, format.string()?);
            let format = crate::canonical::brief(&format);
            time.map(broken_down)
                .map_err(|error| fail(format_args!("{input} does not match the format {format}: {error}")))
        }),
    ]
}

/// Reads seconds, a broken-down time or an ISO 8601 date.
fn time(value: &Val) -> Outcome<DateTime> {
    let time = match &value.data {
        Data::Number(_) => after(EPOCH, value.number()?.as_f64()),
        Data::String(_) | Data::Date(_) => iso_8601(value.string()?),
        Data::List(_) => {
            let fields = value.items()?.take(6).map(|field| Ok(field.number()?.as_f64()));
            from_fields(&fields.collect::<Outcome<Vec<_>>>()?)
        }
        _ => return Err(value.is_not("a time")),
    };
    time.map_err(|error| fail(format_args!("cannot read {value} as a time: {error}")))
}

fn after(start: DateTime, seconds: f64) -> Parsed<DateTime> {
    let whole = SignedDuration::try_from_secs_f64(seconds.floor())?;
    // The float's digits below a microsecond are noise.
    let fraction = SignedDuration::from_micros(((seconds - seconds.floor()) * 1e6).round() as i64);
    Ok(start.checked_add(whole)?.checked_add(fraction)?)
}

/// Fields beyond their range carry over, so that `.[2] += 30` is thirty days later.
fn from_fields(fields: &[f64]) -> Parsed<DateTime> {
    let &[year, month, day, hour, minute, second] = fields else { return Err("it has fewer than six fields".into()) };
    let year = i16::try_from((year + month.div_euclid(12.0)) as i64)?;
    let start = DateTime::new(year, month.rem_euclid(12.0) as i8 + 1, 1, 0, 0, 0, 0)?;
    after(start, (((day - 1.0) * 24.0 + hour) * 60.0 + minute) * 60.0 + second)
}

fn iso_8601(text: &str) -> Parsed<DateTime> {
    // YAML, and so Jekyll, allows a space before the offset.
    let text = text.replace(" +", "+").replace(" -", "-").replace(" Z", "Z");
    let pieces = Pieces::parse(&text)?;
    in_utc(pieces.date().to_datetime(pieces.time().unwrap_or_default()), pieces.to_numeric_offset())
}

fn parse(text: &str, format: &str) -> Parsed<DateTime> {
    // jiff parses no zone names. Only those that mean UTC are safe to accept.
    let zone = ["UTC", "GMT"].into_iter().find(|zone| text.contains(zone)).unwrap_or("Z");
    let mut parsed = BrokenDownTime::parse(format.replace("%Z", zone), text)?;
    if let Some(instant) = parsed.timestamp() {
        return Ok(utc(instant));
    }
    // A format such as `%Y-%m` means the start of its period.
    if parsed.day().is_none() && parsed.to_date().is_err() {
        parsed.set_month(parsed.month().or(Some(1)))?;
        parsed.set_day(Some(1))?;
    }
    in_utc(parsed.to_datetime()?, parsed.offset())
}

fn in_utc(time: DateTime, offset: Option<Offset>) -> Parsed<DateTime> {
    Ok(offset.map_or(Ok(time), |offset| offset.to_timestamp(time).map(utc))?)
}

fn utc(instant: Timestamp) -> DateTime {
    Offset::UTC.to_datetime(instant)
}

fn broken_down(time: DateTime) -> Val {
    let fields = [
        time.year().into(),
        (time.month() - 1).into(),
        time.day().into(),
        time.hour().into(),
        time.minute().into(),
        (f64::from(time.second()) * 1e9 + f64::from(time.subsec_nanosecond())) / 1e9,
        time.weekday().to_sunday_zero_offset().into(),
        (time.day_of_year() - 1).into(),
    ];
    fields.into_iter().map(float).collect()
}
