package configfile

import "testing"

const pool = "innodb_buffer_pool_size"

func mysqld(name, key, text string) editCase {
	return editCase{name: name, path: key, section: "mysqld", text: text}
}

// optionEdits are whole option files that a MariaDB server accepts.
var optionEdits = []editCase{
	mysqld("chart with flags", "max_connections",
		"[mysqld]\nskip-name-resolve\nmax_connections=«151→300»\n\n[client]\nport=3306\n"),
	mysqld("dashes", "max_connections", "[mysqld]\nmax-connections = «100→300»"),
	mysqld("dashes in the path", "max-connections", "[mysqld]\n\tmax_connections\t=\t«100→300»  \n"),
	mysqld("loose", "max_connections", "[mysqld]\nloose-max_connections=«100→300»\n"),
	mysqld("upper case", "max_connections", "[MYSQLD ] # main\nMAX_CONNECTIONS=«100→300»\n"),
	mysqld("double quotes", "max_connections", "[mysqld]\nmax_connections=\"«100→300»\" # it's \"enough\"\n"),
	mysqld("single quotes", "max_connections", "[mysqld]\nmax_connections='«100→300»'\n"),
	mysqld("comment without a blank", "max_connections", "[mysqld]\nmax_connections=«100→300»#peak\n"),
	mysqld("commented twins", "max_connections",
		"[mysqld]\n#max_connections=1\nmax_connections=«100→300»\n; max_connections=2\n"),
	mysqld("last server group wins", "max_connections",
		"[mariadb]\nmax_connections=20\n[mysqld]\nmax_connections=30\n[server]\nmax_connections=«100→300»\n[mysqld]\n"),
	mysqld("galera", "max_connections", "[mysqld]\nmax_connections=30\n[galera]\nmax_connections=«100→300»\n"),
	mysqld("unread groups", "max_connections",
		"[mysqld]\nmax_connections=«100→300»\n[mysqld_safe]\nmax_connections=20\n[ mysqld]\nmax_connections=30\n"),
	mysqld("version overridden", "max_connections",
		"[mariadb-10.11]\nmax_connections=20\n[mysqld]\nmax_connections=«100→300»\n"),
	mysqld("abbreviation", "key_buffer_size",
		"[mysqld]\nkey_buffer_size=1M\nkey_buffer=«16777216→33554432»\n[myisamchk]\nkey_buffer_size=8M\n"),
	mysqld("option that is a prefix", "innodb_io_capacity_max",
		"[mysqld]\ninnodb_io_capacity_max=«3000→4000»\ninnodb_io_capacity=300\n"),
	{
		name: "escapes", path: "init_connect", section: "mysqld",
		text: "[mysqld]\ninit_connect=\"«a # \\\"b\\\"\\sc→\\'x\\' \\\\ # y»\" # z\n", read: `a # "b" c`,
		write: `'x' \ # y`,
	},
	{
		name: "needs quotes", path: "init_connect", section: "mysqld", text: "[mysqld]\ninit_connect=«a;b→\"c # d\"»\n",
		read: "a;b", write: "c # d",
	},
}

var iniEdits = []editCase{
	mysqld("suffix", pool, "[mysqld]\n"+pool+"=«128MB→268435456»\n"+pool+"_max=1G\n"),
	mysqld("no group header", pool, pool+"=«1G→2G»\n[mysql]\n"+pool+"=1\n"),
	mysqld("include after it", pool, "[mysqld]\n"+pool+"=«1G→2G»\n!includedir /etc/mysql/conf.d/\n"),
	{
		name: "valueless", path: "slow_query_log", section: "mysqld",
		text: "[mysqld]\nslow-query-log«→=OFF» # x\n", write: "OFF",
	},
	{
		name: "named version", path: pool, section: "mariadb-10.11",
		text: "[mysqld]\n" + pool + "=1G\n[mariadb-10.11]\n" + pool + "=«2G→3G»\n[mariadb-11.4]\n" + pool + "=4G\n",
	},
	{
		name: "other version", path: pool, section: "mariadb-10.6",
		text: "[mysqld]\n" + pool + "=«1G→3G»\n[mariadb-10.11]\n" + pool + "=2G\n",
	},
	{
		name: "plain section", path: "pm.max_children", section: "www",
		text: "[api]\npm.max_children = 1\n[ WWW ]\npm.max_children = «5→9» ; peak\n",
	},
	{name: "no section", path: "shared_buffers", text: "shared_buffers = '«128MB→1GB»'\t# min 128kB\n"},
	{name: "only one in any section", path: "a", text: "[x]\na=«b#c d→e»\n"},
	{name: "empty before a comment", path: "a", text: "a = «→2 »; why\n", write: "2"},
	{name: "environment file", path: "export MAX", text: "export MIN=1\nexport MAX=\"«1→2»\"\n"},
	{name: "backslash is plain", path: "a", text: `a=«C:\new→"D:\old"»`, read: `C:\new`, write: `D:\old`},
}

var optionAdds = []editCase{
	mysqld("empty", "thread_cache_size", "«→[mysqld]\nthread_cache_size=7\n»"),
	mysqld("final client group", "thread_cache_size",
		"[mysqld]\nlog-bin«→\nthread_cache_size=7»\n\n# For people\n[mysql]\nno-auto-rehash"),
	mysqld("no last newline", "thread_cache_size", "[mysqld]\nsuper=1\n[mysqld]«→\nthread_cache_size=7»"),
	mysqld("no server group", "thread_cache_size", "[client]\nport=1«→\n[mysqld]\nthread_cache_size=7\n»"),
	mysqld("commented out", "thread_cache_size", "[mysqld]«→\nthread_cache_size=7»\n#thread_cache_size = 8\n"),
}

func TestINI(t *testing.T) {
	checkEdits(t, INI, optionEdits)
	checkEdits(t, INI, iniEdits)
	checkAdds(t, INI, optionAdds)
	checkAdds(t, INI, []editCase{
		mysqld("no group header", "a", "b=1«→\na=7»\n"),
		mysqld("includes only", "a", "!includedir /etc/mysql/conf.d/\n«→[mysqld]\na=7\n»"),
		{name: "no section", path: "a", text: "# tuned\n«→a=7\n»"},
		{name: "no section, before the groups", path: "a", text: "b=1«→\na=7»\n[x]\n"},
	})
	checkRefusals(t, INI, []refusal{
		{name: "missing", path: "a", section: "mysqld", text: "[mysqld]\npassword=" + secret, want: ErrMissing},
		{
			name: "other group", path: "a", section: "mysqld", text: "[mysqld]\n[mysql]\na=" + secret, want: ErrMissing,
			says: "outside [mysqld], on line 3",
		},
		{
			name: "not an abbreviation", path: "log_tc_size", section: "mysqld",
			text: "[mysqld]\nlog-tc=tc.log", want: ErrMissing,
		},
		{
			name: "commented", path: "a", section: "mysqld", text: "[mysqld]\n# a = " + secret,
			want: ErrCommentedOut, says: "line 2",
		},
		{
			name: "version unknown", path: "a", section: "mysqld", text: "[mysqld]\na=1\n[mariadb-10.11]\na=2",
			want: ErrAmbiguous, says: "line 4",
		},
		{
			name: "switched off", path: "a", section: "mysqld", text: "[mysqld]\na=ON\nskip-a",
			want: ErrAmbiguous, says: "line 3",
		},
		{name: "two sections", path: "a", text: "[x]\na=1\n[y]\na=2", want: ErrAmbiguous, says: "lines 2, 4"},
		{
			name: "twice in a plain section", path: "a", section: "x", text: "[x]\na=1\na=2", want: ErrAmbiguous,
			says: "lines 2, 3",
		},
		{name: "open header", path: "a", text: "a=1\n[" + secret, want: ErrMalformed, says: "line 2"},
	})
	checkRefusedAdds(t, INI, []refusal{{
		name: "which group", path: "a", text: "[x]\n", want: ErrMissing, says: "set the section",
	}})
}
