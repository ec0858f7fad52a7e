-- A practice database for hospital.md, filled from the simulated folders past/ and today/.
CREATE TABLE stays (
  stay_id bigint, patient_id bigint, admission_id bigint, site text, sex text, icu_type text,
  admission_type text, admitted_at timestamp, age int, earlier_stays int, discharged_at timestamp,
  hospital_admitted_at timestamp, hospital_discharged_at timestamp, died int, died_at timestamp);
CREATE TABLE events (stay_id bigint, time timestamp, variable text, value text, unit text);
CREATE SCHEMA live;
CREATE TABLE live.stays (LIKE stays);
CREATE TABLE live.events (LIKE events);
\copy stays FROM 'past/stays.csv' CSV HEADER
\copy events FROM 'past/events.csv' CSV HEADER
\copy live.stays FROM 'today/stays.csv' CSV HEADER
\copy live.events FROM 'today/events.csv' CSV HEADER
