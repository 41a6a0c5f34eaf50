CREATE TABLE public.radiofix_frames (
    id bigint NOT NULL,
    identity bytea NOT NULL,
    repeat integer NOT NULL,
    device text,
    "time" double precision,
    frame text NOT NULL,
    delivery bytea
);
CREATE SEQUENCE public.radiofix_frames_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.radiofix_frames_id_seq OWNED BY public.radiofix_frames.id;
CREATE TABLE public.radiofix_marks (
    id integer NOT NULL,
    device text NOT NULL,
    truth text NOT NULL,
    starts double precision NOT NULL,
    ends double precision NOT NULL
);
CREATE SEQUENCE public.radiofix_marks_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.radiofix_marks_id_seq OWNED BY public.radiofix_marks.id;
CREATE TABLE public.radiofix_revision (
    version_num text NOT NULL
);
ALTER TABLE ONLY public.radiofix_frames ALTER COLUMN id SET DEFAULT nextval('public.radiofix_frames_id_seq'::regclass);
ALTER TABLE ONLY public.radiofix_marks ALTER COLUMN id SET DEFAULT nextval('public.radiofix_marks_id_seq'::regclass);
INSERT INTO public.radiofix_frames VALUES (1, '\x0069a69500da4f5c393c55a113a3888cb8', 0, '02cc000000000001', 1772524800, '{"device":"02cc000000000001","time":"2026-03-03T08:00:00.000Z","counter":1,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-63.0,"snr":11.75,"network":"lora"},{"receiver":"02aa000000000002","rssi":-79.0,"snr":12.5,"network":"lora"}],"truth":{"x":15.82,"y":13.1,"floor":0}}', NULL);
INSERT INTO public.radiofix_frames VALUES (2, '\x0069a69501ca012ad01aa0839b698bdc71', 0, '02cc000000000002', 1772524801.667, '{"device":"02cc000000000002","time":"2026-03-03T08:00:01.667Z","counter":1,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-78.0,"snr":12.75,"network":"lora"},{"receiver":"02aa000000000002","rssi":-94.0,"snr":11.75,"network":"lora"}],"truth":{"x":2.76,"y":11.7,"floor":1}}', NULL);
INSERT INTO public.radiofix_frames VALUES (3, '\x0069a695035d02bdaa221f32b51c186028', 0, '02cc000000000003', 1772524803.333, '{"device":"02cc000000000003","time":"2026-03-03T08:00:03.333Z","counter":1,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-70.0,"snr":12.5,"network":"lora"},{"receiver":"02aa000000000002","rssi":-82.0,"snr":11.75,"network":"lora"}],"truth":{"x":7.32,"y":9.42,"floor":2}}', NULL);
INSERT INTO public.radiofix_frames VALUES (4, '\x0069a69505df43fcf129540bb44cb7d345', 0, '02cc000000000004', 1772524805, '{"device":"02cc000000000004","time":"2026-03-03T08:00:05.000Z","counter":1,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-77.0,"snr":11.5,"network":"lora"},{"receiver":"02aa000000000002","rssi":-94.0,"snr":12.0,"network":"lora"}],"truth":{"x":24.51,"y":11.49,"floor":0}}', NULL);
INSERT INTO public.radiofix_frames VALUES (5, '\x0069a695065c600f16ded66d27b4f5d009', 0, '02cc000000000005', 1772524806.667, '{"device":"02cc000000000005","time":"2026-03-03T08:00:06.667Z","counter":1,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-91.0,"snr":11.75,"network":"lora"},{"receiver":"02aa000000000002","rssi":-62.0,"snr":12.0,"network":"lora"}],"truth":{"x":24.58,"y":16.74,"floor":1}}', NULL);
INSERT INTO public.radiofix_frames VALUES (6, '\x0069a695086e9f4d66cd4d82a04cd0e4a7', 0, '02cc000000000006', 1772524808.333, '{"device":"02cc000000000006","time":"2026-03-03T08:00:08.333Z","counter":1,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-110.0,"snr":5.0,"network":"lora"},{"receiver":"02aa000000000002","rssi":-45.0,"snr":12.25,"network":"lora"}],"truth":{"x":19.46,"y":17.77,"floor":2}}', NULL);
INSERT INTO public.radiofix_frames VALUES (7, '\x0069a6950afa4bcdfb5cd2b26ba1114885', 0, '02cc000000000001', 1772524810, '{"device":"02cc000000000001","time":"2026-03-03T08:00:10.000Z","counter":2,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-63.0,"snr":12.5,"network":"lora"},{"receiver":"02aa000000000002","rssi":-77.0,"snr":11.75,"network":"lora"}],"truth":{"x":13.52,"y":15.42,"floor":0}}', NULL);
INSERT INTO public.radiofix_frames VALUES (8, '\x0069a6950b27189edfd864c8dcbbeabab9', 0, '02cc000000000002', 1772524811.667, '{"device":"02cc000000000002","time":"2026-03-03T08:00:11.667Z","counter":2,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-74.0,"snr":11.5,"network":"lora"}],"truth":{"x":1.68,"y":13.41,"floor":1}}', NULL);
INSERT INTO public.radiofix_frames VALUES (9, '\x0069a6950d2dc355f35520fe0d34c65a69', 0, '02cc000000000003', 1772524813.333, '{"device":"02cc000000000003","time":"2026-03-03T08:00:13.333Z","counter":2,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-94.0,"snr":11.0,"network":"lora"},{"receiver":"02aa000000000002","rssi":-63.0,"snr":11.25,"network":"lora"}],"truth":{"x":11.62,"y":12.92,"floor":2}}', NULL);
INSERT INTO public.radiofix_frames VALUES (10, '\x0069a6950f6f7d622d6df64e206f68e3ab', 0, '02cc000000000004', 1772524815, '{"device":"02cc000000000004","time":"2026-03-03T08:00:15.000Z","counter":2,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-78.0,"snr":12.25,"network":"lora"},{"receiver":"02aa000000000002","rssi":-90.0,"snr":10.75,"network":"lora"}],"truth":{"x":24.51,"y":11.49,"floor":0}}', NULL);
INSERT INTO public.radiofix_frames VALUES (11, '\x0069a69510ee7500a5f54d19a27349fec0', 0, '02cc000000000005', 1772524816.667, '{"device":"02cc000000000005","time":"2026-03-03T08:00:16.667Z","counter":2,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-92.0,"snr":12.0,"network":"lora"},{"receiver":"02aa000000000002","rssi":-67.0,"snr":11.75,"network":"lora"}],"truth":{"x":24.58,"y":16.74,"floor":1}}', NULL);
INSERT INTO public.radiofix_frames VALUES (12, '\x0069a69512fee27cc6227a404160a4e230', 0, '02cc000000000006', 1772524818.333, '{"device":"02cc000000000006","time":"2026-03-03T08:00:18.333Z","counter":2,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-100.0,"snr":11.0,"network":"lora"},{"receiver":"02aa000000000002","rssi":-46.0,"snr":12.0,"network":"lora"}],"truth":{"x":19.46,"y":17.77,"floor":2}}', NULL);
INSERT INTO public.radiofix_frames VALUES (13, '\x0069a695147947e81886d51b1112044901', 0, '02cc000000000001', 1772524820, '{"device":"02cc000000000001","time":"2026-03-03T08:00:20.000Z","counter":3,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-67.0,"snr":12.25,"network":"lora"},{"receiver":"02aa000000000002","rssi":-87.0,"snr":11.75,"network":"lora"}],"truth":{"x":11.24,"y":15.0,"floor":0}}', NULL);
INSERT INTO public.radiofix_frames VALUES (14, '\x0069a695153dd3070f1c4fe4da27d0514b', 0, '02cc000000000002', 1772524821.667, '{"device":"02cc000000000002","time":"2026-03-03T08:00:21.667Z","counter":3,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-62.0,"snr":12.0,"network":"lora"},{"receiver":"02aa000000000002","rssi":-95.0,"snr":11.5,"network":"lora"}],"truth":{"x":2.14,"y":8.44,"floor":1}}', NULL);
INSERT INTO public.radiofix_frames VALUES (15, '\x0069a6951728570350a7dee80e1b685dbf', 0, '02cc000000000003', 1772524823.333, '{"device":"02cc000000000003","time":"2026-03-03T08:00:23.333Z","counter":3,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-99.0,"snr":11.25,"network":"lora"},{"receiver":"02aa000000000002","rssi":-58.0,"snr":12.25,"network":"lora"}],"truth":{"x":15.57,"y":16.13,"floor":2}}', NULL);
INSERT INTO public.radiofix_frames VALUES (16, '\x0069a6951944e778b35a6cab443d7206f3', 0, '02cc000000000004', 1772524825, '{"device":"02cc000000000004","time":"2026-03-03T08:00:25.000Z","counter":3,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-75.0,"snr":12.0,"network":"lora"},{"receiver":"02aa000000000002","rssi":-88.0,"snr":11.5,"network":"lora"}],"truth":{"x":24.51,"y":11.49,"floor":0}}', NULL);
INSERT INTO public.radiofix_frames VALUES (17, '\x0069a6951aa298e91e731b36c2a2d5a072', 0, '02cc000000000005', 1772524826.667, '{"device":"02cc000000000005","time":"2026-03-03T08:00:26.667Z","counter":3,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-97.0,"snr":11.25,"network":"lora"},{"receiver":"02aa000000000002","rssi":-63.0,"snr":12.25,"network":"lora"}],"truth":{"x":24.58,"y":16.74,"floor":1}}', NULL);
INSERT INTO public.radiofix_frames VALUES (18, '\x0069a6951ce16ac8660c9834e5c74679b6', 0, '02cc000000000006', 1772524828.333, '{"device":"02cc000000000006","time":"2026-03-03T08:00:28.333Z","counter":3,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-110.0,"snr":4.75,"network":"lora"},{"receiver":"02aa000000000002","rssi":-41.0,"snr":11.75,"network":"lora"}],"truth":{"x":19.46,"y":17.77,"floor":2}}', NULL);
INSERT INTO public.radiofix_frames VALUES (19, '\x0069a6951e9187b0e1365792a4767eec64', 0, '02cc000000000001', 1772524830, '{"device":"02cc000000000001","time":"2026-03-03T08:00:30.000Z","counter":4,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-67.0,"snr":11.5,"network":"lora"},{"receiver":"02aa000000000002","rssi":-86.0,"snr":11.75,"network":"lora"}],"truth":{"x":11.71,"y":15.41,"floor":0}}', NULL);
INSERT INTO public.radiofix_frames VALUES (20, '\x0069a6951f1dfb37c0532369415fd9344a', 0, '02cc000000000002', 1772524831.667, '{"device":"02cc000000000002","time":"2026-03-03T08:00:31.667Z","counter":4,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-64.0,"snr":12.25,"network":"lora"},{"receiver":"02aa000000000002","rssi":-88.0,"snr":11.75,"network":"lora"}],"truth":{"x":5.84,"y":8.19,"floor":1}}', NULL);
INSERT INTO public.radiofix_frames VALUES (21, '\x0069a6952151e5738c2b5de65005a00408', 0, '02cc000000000003', 1772524833.333, '{"device":"02cc000000000003","time":"2026-03-03T08:00:33.333Z","counter":4,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-103.0,"snr":9.5,"network":"lora"},{"receiver":"02aa000000000002","rssi":-61.0,"snr":12.25,"network":"lora"}],"truth":{"x":17.46,"y":17.4,"floor":2}}', NULL);
INSERT INTO public.radiofix_frames VALUES (22, '\x0069a69523d9e64f88350858b1a53c654e', 0, '02cc000000000004', 1772524835, '{"device":"02cc000000000004","time":"2026-03-03T08:00:35.000Z","counter":4,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-77.0,"snr":13.25,"network":"lora"},{"receiver":"02aa000000000002","rssi":-84.0,"snr":12.75,"network":"lora"}],"truth":{"x":24.51,"y":11.49,"floor":0}}', NULL);
INSERT INTO public.radiofix_frames VALUES (23, '\x0069a69524ca84e1e689fcf4b7138e5b30', 0, '02cc000000000005', 1772524836.667, '{"device":"02cc000000000005","time":"2026-03-03T08:00:36.667Z","counter":4,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-97.0,"snr":11.25,"network":"lora"},{"receiver":"02aa000000000002","rssi":-60.0,"snr":11.75,"network":"lora"}],"truth":{"x":24.58,"y":16.74,"floor":1}}', NULL);
INSERT INTO public.radiofix_frames VALUES (24, '\x0069a69526a4f0c836ad669b8ad308a7df', 0, '02cc000000000006', 1772524838.333, '{"device":"02cc000000000006","time":"2026-03-03T08:00:38.333Z","counter":4,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-106.0,"snr":8.5,"network":"lora"},{"receiver":"02aa000000000002","rssi":-38.0,"snr":11.75,"network":"lora"}],"truth":{"x":19.46,"y":17.77,"floor":2}}', NULL);
INSERT INTO public.radiofix_frames VALUES (25, '\x0069a6952840727ea9cd6b7e6dc3535dc5', 0, '02cc000000000001', 1772524840, '{"device":"02cc000000000001","time":"2026-03-03T08:00:40.000Z","counter":5,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-62.0,"snr":12.5,"network":"lora"},{"receiver":"02aa000000000002","rssi":-86.0,"snr":12.25,"network":"lora"}],"truth":{"x":16.13,"y":17.76,"floor":0}}', NULL);
INSERT INTO public.radiofix_frames VALUES (26, '\x0069a695297be3c2d990c59c1f1621c4da', 0, '02cc000000000002', 1772524841.667, '{"device":"02cc000000000002","time":"2026-03-03T08:00:41.667Z","counter":5,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-75.0,"snr":11.75,"network":"lora"},{"receiver":"02aa000000000002","rssi":-75.0,"snr":11.25,"network":"lora"}],"truth":{"x":9.15,"y":8.45,"floor":1}}', NULL);
INSERT INTO public.radiofix_frames VALUES (27, '\x0069a6952be9ee667a31348c2747a7f30a', 0, '02cc000000000003', 1772524843.333, '{"device":"02cc000000000003","time":"2026-03-03T08:00:43.333Z","counter":5,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-93.0,"snr":12.5,"network":"lora"},{"receiver":"02aa000000000002","rssi":-58.0,"snr":11.75,"network":"lora"}],"truth":{"x":14.26,"y":12.88,"floor":2}}', NULL);
INSERT INTO public.radiofix_frames VALUES (28, '\x0069a6952df9f71f69062e87f380c17b4c', 0, '02cc000000000004', 1772524845, '{"device":"02cc000000000004","time":"2026-03-03T08:00:45.000Z","counter":5,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-81.0,"snr":12.0,"network":"lora"},{"receiver":"02aa000000000002","rssi":-86.0,"snr":11.0,"network":"lora"}],"truth":{"x":24.51,"y":11.49,"floor":0}}', NULL);
INSERT INTO public.radiofix_frames VALUES (29, '\x0069a6952ebe98f691f232a658be835f91', 0, '02cc000000000005', 1772524846.667, '{"device":"02cc000000000005","time":"2026-03-03T08:00:46.667Z","counter":5,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-93.0,"snr":12.25,"network":"lora"},{"receiver":"02aa000000000002","rssi":-78.0,"snr":12.25,"network":"lora"}],"truth":{"x":24.58,"y":16.74,"floor":1}}', NULL);
INSERT INTO public.radiofix_frames VALUES (30, '\x0069a695302c5b7b577f57f77c99f954ba', 0, '02cc000000000006', 1772524848.333, '{"device":"02cc000000000006","time":"2026-03-03T08:00:48.333Z","counter":5,"spreading_factor":12,"readings":[{"receiver":"02aa000000000001","rssi":-108.0,"snr":6.75,"network":"lora"},{"receiver":"02aa000000000002","rssi":-48.0,"snr":11.5,"network":"lora"}],"truth":{"x":19.46,"y":17.77,"floor":2}}', NULL);
INSERT INTO public.radiofix_revision VALUES ('1');
SELECT pg_catalog.setval('public.radiofix_frames_id_seq', 30, true);
SELECT pg_catalog.setval('public.radiofix_marks_id_seq', 1, false);
ALTER TABLE ONLY public.radiofix_frames
    ADD CONSTRAINT radiofix_frames_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.radiofix_marks
    ADD CONSTRAINT radiofix_marks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.radiofix_revision
    ADD CONSTRAINT radiofix_revision_pkey PRIMARY KEY (version_num);
CREATE UNIQUE INDEX radiofix_frames_delivery ON public.radiofix_frames USING btree (delivery) WHERE (delivery IS NOT NULL);
CREATE UNIQUE INDEX radiofix_frames_identity ON public.radiofix_frames USING btree (identity, repeat);
