<!-- The local ClickHouse server: loopback only, few threads, small caches and no system logs. -->
<clickhouse>
    <listen_host>127.0.0.1</listen_host>
    <http_port from_env="DECISIS_CLICKHOUSE_PORT"/>
    <users_config>users.xml</users_config>
    <timezone>UTC</timezone>
    <memory_worker_period_ms>1000</memory_worker_period_ms>
    <logger>
        <level>warning</level>
        <console>1</console>
        <async>false</async>
    </logger>
    <background_pool_size>4</background_pool_size>
    <background_merges_mutations_concurrency_ratio>8</background_merges_mutations_concurrency_ratio>
    <background_schedule_pool_size>8</background_schedule_pool_size>
    <background_common_pool_size>2</background_common_pool_size>
    <background_move_pool_size>1</background_move_pool_size>
    <background_fetches_pool_size>1</background_fetches_pool_size>
    <max_thread_pool_free_size>32</max_thread_pool_free_size>
    <mark_cache_size>268435456</mark_cache_size>
    <!-- The engine in the chdb wheel takes a failed write for a success. So it must refuse well before the disk is full. -->
    <storage_configuration>
        <disks><default><keep_free_space_bytes>536870912</keep_free_space_bytes></default></disks>
    </storage_configuration>
</clickhouse>
