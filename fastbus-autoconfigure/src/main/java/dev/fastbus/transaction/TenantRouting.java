package dev.fastbus.transaction;

import java.sql.SQLException;
import java.util.Map;

import javax.sql.DataSource;

import jakarta.persistence.EntityManagerFactory;
import org.jspecify.annotations.Nullable;

import org.springframework.jdbc.datasource.ShardingKeyDataSourceAdapter;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.ResourceTransactionManager;
import org.springframework.util.ClassUtils;

/**
 * Recognises set-ups in which the thread chooses where a transaction goes, so that one
 * must not be begun before a listener has chosen. A lazy connection doesn't mend that,
 * since one call may serve several tenants.
 */
public final class TenantRouting {

	private static final boolean JPA_PRESENT = isPresent("org.springframework.orm.jpa.JpaTransactionManager")
			&& isPresent("jakarta.persistence.EntityManagerFactory");

	private TenantRouting() {
	}

	/** Looks at a manager without connecting, which may fail with no tenant chosen. */
	public static boolean appliesTo(PlatformTransactionManager manager) {
		return (JPA_PRESENT && Jpa.routes(manager)) || (manager instanceof ResourceTransactionManager resources
				&& resources.getResourceFactory() instanceof DataSource dataSource && appliesTo(dataSource));
	}

	static boolean appliesTo(@Nullable DataSource dataSource) {
		try {
			return dataSource != null && (dataSource.isWrapperFor(AbstractRoutingDataSource.class)
					|| dataSource.isWrapperFor(ShardingKeyDataSourceAdapter.class));
		}
		catch (SQLException | UnsupportedOperationException ex) {
			// Spring's own data sources and proxies all answer.
			return false;
		}
	}

	private static boolean isPresent(String className) {
		return ClassUtils.isPresent(className, TenantRouting.class.getClassLoader());
	}

	private static final class Jpa {

		static boolean routes(PlatformTransactionManager manager) {
			if (!(manager instanceof JpaTransactionManager jpa)) {
				return false;
			}
			EntityManagerFactory factory = jpa.getEntityManagerFactory();
			Map<String, Object> properties = (factory != null) ? factory.getProperties() : Map.of();
			return appliesTo(jpa.getDataSource()) || properties.containsKey("hibernate.tenant_identifier_resolver")
					|| properties.containsKey("hibernate.multi_tenant_connection_provider");
		}

	}

}
