SELECT v.name AS venue, SUM(e.attendance) AS attendance,
 SUM((SELECT COALESCE(SUM(s.amount), 0) FROM sales s
  WHERE s.event_id = e.id AND s.member_id IS NULL)) AS merchandise
FROM events e JOIN venues v ON v.id = e.venue_id
WHERE e.status = 'held'
 AND YEARWEEK(e.held_on, 3) = YEARWEEK(UTC_TIMESTAMP() + INTERVAL 9 HOUR - INTERVAL 7 DAY, 3)
GROUP BY v.id, v.name ORDER BY v.id
