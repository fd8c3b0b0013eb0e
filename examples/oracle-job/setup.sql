-- The source tables, and the targets as last month's run left them.
SET dialect = 'postgresql';

CREATE TABLE hr.departments (dept_id, dept_name) AS VALUES (10, 'Management'), (20, 'Research');

CREATE TABLE hr.employees (emp_id, first_name, middle_name, last_name, phone, manager_id, dept_id, salary) AS
VALUES (1, 'Ada', NULL, 'King', '(0212) 555-0101', NULL, 10, 9000),
       (2, 'Deniz', 'Can', 'Yilmaz', '0212 555 0102', 1, 20, 6500),
       (3, 'Mia', NULL, 'Ford', '   ', 2, 20, 4300),
       (4, 'Omar', NULL, 'Blake', '555-0104', 1, NULL, 5000);

CREATE TABLE dwh.dim_employee (emp_id, full_name, department, extension, org_path, org_level, is_manager) AS
VALUES (1, 'KING, Ada', 'Board', '0101', '/King', 1, 'N');

CREATE TABLE dwh.fact_hours AS
SELECT 202602 AS month_key, 4 AS emp_id, 1 AS shifts, CAST(4 AS numeric(6, 2)) AS hours,
       CAST(125 AS numeric(9, 2)) AS cost, 'P-2' AS last_projects, 'Friday 27 February, 08:00' AS first_shift;

CREATE TABLE dwh.top_earners AS SELECT 0 AS position, '' AS employee WITH NO DATA;
